// These do in one statement what would take several round trips, which is most of what a turn costs.

/** It reads after it has the lock, so it sees all that the last holder wrote. A version is a log's id and size. */
const TAKE_AND_READ = `
CREATE FUNCTION threadkeep_take_and_read(
  _agent text, _key_hash text, _token uuid, _lease_ms float8, _stale_ms float8, _name text, _version text)
RETURNS TABLE (entry text, info text, tail text) LANGUAGE plpgsql AS $$
DECLARE _log threadkeep_logs; _known bigint; _from bigint;
BEGIN
  IF NOT threadkeep_take(_agent, _key_hash, _token, _lease_ms, _stale_ms) THEN RETURN; END IF;
  SELECT stored.entry INTO entry FROM threadkeep_rows AS stored WHERE agent = _agent AND key_hash = _key_hash;
  SELECT * INTO _log FROM threadkeep_logs WHERE agent = _agent AND name = _name;
  IF FOUND THEN info := threadkeep_info(_log); END IF;
  IF split_part(_version, ':', 1) = _log.id::text THEN _known := split_part(_version, ':', 2); END IF;
  IF _known < _log.bytes THEN
    SELECT greatest(_known, max(start) - 65536) INTO _from
      FROM threadkeep_lines WHERE log = _log.id AND start < _log.bytes;
    SELECT json_agg(json_build_array(start, line) ORDER BY start DESC) INTO tail
      FROM threadkeep_lines WHERE log = _log.id AND start >= _from AND start < _log.bytes;
  END IF;
  RETURN NEXT;
END $$;`;

/** Each gives NULL, and writes nothing, if the row is no longer _from. */
const SWAPS = `
CREATE FUNCTION threadkeep_swap_row(
  _agent text, _key_hash text, _from text, _to text, _version integer, _tags uuid[], _updated_at float8)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  PERFORM threadkeep_exclude('row', _agent, _key_hash);
  PERFORM FROM threadkeep_rows WHERE agent = _agent AND key_hash = _key_hash AND entry = _from;
  IF NOT FOUND THEN RETURN NULL; END IF;
  PERFORM threadkeep_tag_row(_agent, _key_hash, _version, _tags, _updated_at);
  UPDATE threadkeep_rows SET entry = _to WHERE agent = _agent AND key_hash = _key_hash;
  RETURN 'true';
END $$;

CREATE FUNCTION threadkeep_swap_row_and_append(
  _agent text, _key_hash text, _from text, _to text, _version integer, _tags uuid[], _updated_at float8,
  _name text, _new_id uuid, _text text, _log_version integer, _log_tags uuid[])
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  IF threadkeep_swap_row(_agent, _key_hash, _from, _to, _version, _tags, _updated_at) IS NULL THEN RETURN NULL; END IF;
  RETURN threadkeep_append(_agent, _name, _new_id, _text, _log_version, _log_tags);
END $$;`;

export const TURNS = TAKE_AND_READ + SWAPS;
