import { LOCK_LOST, REFUSED } from "./failures.js";
import { INDEXES } from "./index-schema.js";

const TABLES = `
CREATE TABLE threadkeep_version (version integer NOT NULL);
INSERT INTO threadkeep_version VALUES (0);

CREATE TABLE threadkeep_rows (
  agent text NOT NULL,
  key_hash text NOT NULL,
  key text NOT NULL,
  entry text NOT NULL,
  ordinal bigint GENERATED ALWAYS AS IDENTITY,
  PRIMARY KEY (agent, key_hash)
);

-- A log without a name is still being written.
CREATE TABLE threadkeep_logs (
  id uuid PRIMARY KEY,
  agent text NOT NULL,
  name text,
  bytes bigint NOT NULL DEFAULT 0,
  modified_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  UNIQUE (name, agent)
);

-- start is the byte at which the line would begin in a file.
CREATE TABLE threadkeep_lines (
  log uuid NOT NULL REFERENCES threadkeep_logs ON DELETE CASCADE,
  start bigint NOT NULL,
  line text NOT NULL,
  PRIMARY KEY (log, start)
);

-- A key's holder, and those who wait for it in the order of their tickets.
CREATE TABLE threadkeep_locks (
  token uuid PRIMARY KEY,
  agent text NOT NULL,
  key_hash text NOT NULL,
  ticket bigint GENERATED ALWAYS AS IDENTITY,
  held boolean NOT NULL,
  lease interval NOT NULL,
  backend integer NOT NULL DEFAULT pg_backend_pid(),
  seen_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  renewed_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON threadkeep_locks (agent, key_hash);
CREATE UNIQUE INDEX ON threadkeep_locks (agent, key_hash) WHERE held;

-- Recent writes, so that one whose answer was lost is not made again.
CREATE TABLE threadkeep_receipts (
  id uuid PRIMARY KEY,
  result text NOT NULL,
  written_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON threadkeep_receipts (written_at);`;

const WRITES = `
CREATE FUNCTION threadkeep_exclude(VARIADIC _subject text[]) RETURNS void LANGUAGE sql AS $$
  SELECT pg_advisory_xact_lock(hashtextextended('threadkeep' || _subject::text, 0))
$$;

-- Gives the result of a write that was made already. Otherwise it renews the lock, whose row then cannot be taken
-- over until this transaction ends.
CREATE FUNCTION threadkeep_begin(_write uuid, _token uuid) RETURNS text LANGUAGE plpgsql AS $$
DECLARE _result text;
BEGIN
  PERFORM threadkeep_exclude('write', _write::text);
  SELECT result INTO _result FROM threadkeep_receipts WHERE id = _write;
  IF FOUND THEN RETURN _result; END IF;
  IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
  IF _token IS NULL THEN RETURN NULL; END IF;
  UPDATE threadkeep_locks SET renewed_at = clock_timestamp(), seen_at = clock_timestamp(), backend = pg_backend_pid()
    WHERE token = _token AND held;
  IF FOUND THEN RETURN NULL; END IF;
  RAISE 'The lock on this session was released or taken over, so nothing was written. Take it again and retry.'
    USING ERRCODE = '${LOCK_LOST}';
END $$;

CREATE FUNCTION threadkeep_finish(_write uuid, _result text) RETURNS text LANGUAGE sql AS $$
  INSERT INTO threadkeep_receipts (id, result) VALUES (_write, coalesce(_result, 'null')) RETURNING result
$$;`;

const LOGS = `
CREATE FUNCTION threadkeep_info(_log threadkeep_logs) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT json_build_object('name', _log.name, 'bytes', _log.bytes, 'version', _log.id || ':' || _log.bytes,
    'modifiedAt', floor(extract(epoch FROM _log.modified_at) * 1000))::text
$$;

-- _text is lines that each end in a line feed.
CREATE FUNCTION threadkeep_add_lines(_id uuid, _text text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE _log threadkeep_logs;
BEGIN
  UPDATE threadkeep_logs SET bytes = bytes + octet_length(_text), modified_at = clock_timestamp()
    WHERE id = _id RETURNING * INTO _log;
  IF NOT FOUND THEN
    RAISE 'The log was removed while it was being written. Write it again.' USING ERRCODE = '${REFUSED}';
  END IF;
  INSERT INTO threadkeep_lines
    SELECT _id, _log.bytes - sum(octet_length(line) + 1) OVER (ORDER BY n DESC), line
    FROM unnest(string_to_array(left(_text, -1), chr(10))) WITH ORDINALITY AS lines (line, n);
  RETURN threadkeep_info(_log);
END $$;

CREATE FUNCTION threadkeep_append(_agent text, _name text, _new_id uuid, _text text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE _id uuid;
BEGIN
  PERFORM threadkeep_exclude('log', _agent, _name);
  SELECT id INTO _id FROM threadkeep_logs WHERE agent = _agent AND name = _name;
  IF NOT FOUND THEN
    INSERT INTO threadkeep_logs (id, agent, name) VALUES (_new_id, _agent, _name) RETURNING id INTO _id;
  END IF;
  RETURN threadkeep_add_lines(_id, _text);
END $$;

CREATE FUNCTION threadkeep_delete(_agent text, _name text) RETURNS text LANGUAGE sql AS $$
  SELECT threadkeep_exclude('log', _agent, _name);
  DELETE FROM threadkeep_logs WHERE agent = _agent AND name = _name RETURNING NULL::text
$$;

-- Adds a part to a new log. The last part brings the name, and replaces the log that had it.
CREATE FUNCTION threadkeep_write_part(_agent text, _name text, _id uuid, _is_first boolean, _text text)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  IF _is_first THEN INSERT INTO threadkeep_logs (id, agent) VALUES (_id, _agent); END IF;
  IF _name IS NOT NULL THEN
    PERFORM threadkeep_delete(_agent, _name);
    UPDATE threadkeep_logs SET name = _name WHERE id = _id;
  END IF;
  RETURN threadkeep_add_lines(_id, _text);
END $$;

CREATE FUNCTION threadkeep_rename(_agent text, _name text, _new_name text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  PERFORM threadkeep_exclude('log', _agent, least(_name, _new_name));
  PERFORM threadkeep_exclude('log', _agent, greatest(_name, _new_name));
  UPDATE threadkeep_logs SET name = _new_name WHERE agent = _agent AND name = _name;
  RETURN NULL;
EXCEPTION WHEN unique_violation THEN
  RAISE 'Cannot rename %: % exists. Choose another name.', _name, _new_name USING ERRCODE = '${REFUSED}';
END $$;`;

/**
 * A holder is gone when it has been silent for its lease or, if its connection has closed too, for three heartbeats.
 * So that a restart takes no lock away, the first counts from the server's start, and the second from its oldest
 * connection, which shows that the holder has had time to come back. A waiter keeps its place by polling.
 */
const LOCKS = `
CREATE FUNCTION threadkeep_take(_agent text, _key_hash text, _token uuid, _lease_ms float8, _stale_ms float8)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE _ticket bigint; _held boolean;
BEGIN
  PERFORM threadkeep_exclude('lock', _agent, _key_hash);
  DELETE FROM threadkeep_locks WHERE token IN (
    SELECT token
    FROM threadkeep_locks, LATERAL (SELECT clock_timestamp() - greatest(seen_at, pg_postmaster_start_time())) AS s (silence)
    WHERE agent = _agent AND key_hash = _key_hash AND token <> _token AND CASE
      WHEN NOT held THEN silence > interval '1 second'
      WHEN silence > lease OR extract(epoch FROM clock_timestamp() - renewed_at) * 1000 > _stale_ms THEN true
      WHEN silence > interval '3 seconds' THEN (
        SELECT bool_and(pid <> backend) AND min(backend_start) < clock_timestamp() - interval '3 seconds'
        FROM pg_stat_activity WHERE datname = current_database())
      ELSE false END
    FOR UPDATE OF threadkeep_locks SKIP LOCKED);
  SELECT ticket, held INTO _ticket, _held FROM threadkeep_locks WHERE token = _token;
  _held := coalesce(_held, false) OR NOT EXISTS (
    SELECT FROM threadkeep_locks
    WHERE agent = _agent AND key_hash = _key_hash AND (held OR _ticket IS NULL OR ticket < _ticket));
  INSERT INTO threadkeep_locks (token, agent, key_hash, held, lease)
    VALUES (_token, _agent, _key_hash, _held, _lease_ms * interval '1 millisecond')
    ON CONFLICT (token) DO UPDATE
    SET held = _held, backend = excluded.backend, seen_at = excluded.seen_at, renewed_at = excluded.renewed_at;
  IF NOT _held THEN SET LOCAL synchronous_commit = off; END IF;
  RETURN _held;
END $$;`;

/** Each takes the database from the version of its index to the next. Add to the list; never change a released one. */
export const MIGRATIONS: readonly string[] = [TABLES + WRITES + LOGS + LOCKS, INDEXES];
