import { QUERIES } from "./query-schema.js";

// The indexes are tables of their own, which start empty, so adding them neither scans nor rewrites what is there.
// Triggers give whatever is written without tags, by an older release or by hand, the version 0.
// A function keeps the plans that it made while the tables were small, so each is left no choice: scans are off, and
// every index but the primary key has a condition that a lookup does not meet.

const TABLES = `
-- A tag is listed under the time that its row had when it was last settled, so that a turn need not rewrite it.
CREATE TABLE threadkeep_row_index (
  agent text COLLATE "C" NOT NULL,
  key_hash text COLLATE "C" NOT NULL,
  version integer NOT NULL DEFAULT 0,
  tags uuid[] NOT NULL DEFAULT '{}',
  updated_at float8 NOT NULL DEFAULT 0,
  listed_at float8 NOT NULL DEFAULT 0,
  PRIMARY KEY (key_hash, agent)
);
CREATE INDEX ON threadkeep_row_index (agent, version) WHERE version >= 0;
CREATE INDEX ON threadkeep_row_index (agent, updated_at, key_hash) WHERE version > 0;
CREATE INDEX ON threadkeep_row_index (listed_at) WHERE updated_at <> listed_at;

CREATE TABLE threadkeep_row_tags (
  tag uuid NOT NULL,
  listed_at float8 NOT NULL,
  key_hash text COLLATE "C" NOT NULL,
  PRIMARY KEY (tag, listed_at, key_hash)
);

CREATE TABLE threadkeep_log_index (
  agent text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  version integer NOT NULL DEFAULT 0,
  tags uuid[] NOT NULL DEFAULT '{}',
  PRIMARY KEY (name, agent)
);
CREATE INDEX ON threadkeep_log_index (agent, version) WHERE version >= 0;
CREATE INDEX ON threadkeep_log_index (agent, name) WHERE version > 0;

CREATE TABLE threadkeep_log_tags (
  tag uuid NOT NULL,
  name text COLLATE "C" NOT NULL,
  PRIMARY KEY (tag, name)
);

-- The lock under which a nameless log is being written.
CREATE TABLE threadkeep_parts (
  token uuid NOT NULL,
  log uuid NOT NULL,
  PRIMARY KEY (token, log)
);

-- How far what is older than the indexes has been entered in them. A finished job has no row.
CREATE TABLE threadkeep_backfill (
  job text PRIMARY KEY,
  agent text NOT NULL DEFAULT '',
  after text NOT NULL DEFAULT ''
);`;

/** The two tables of tags follow their indexes, one tag at a time, which keeps every plan a lookup. */
const TAGS = `
CREATE FUNCTION threadkeep_list_row() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE _tag uuid; _stays boolean := coalesce(OLD.listed_at = NEW.listed_at, false);
BEGIN
  FOREACH _tag IN ARRAY coalesce(OLD.tags, '{}') LOOP
    CONTINUE WHEN _stays AND _tag = ANY (NEW.tags);
    DELETE FROM threadkeep_row_tags WHERE tag = _tag AND listed_at = OLD.listed_at AND key_hash = OLD.key_hash;
  END LOOP;
  FOREACH _tag IN ARRAY coalesce(NEW.tags, '{}') LOOP
    CONTINUE WHEN _stays AND _tag = ANY (OLD.tags);
    INSERT INTO threadkeep_row_tags VALUES (_tag, NEW.listed_at, NEW.key_hash);
  END LOOP;
  RETURN NULL;
END $$;
CREATE TRIGGER threadkeep_list AFTER INSERT OR UPDATE OR DELETE ON threadkeep_row_index
  FOR EACH ROW EXECUTE FUNCTION threadkeep_list_row();

CREATE FUNCTION threadkeep_list_log() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE _tag uuid;
BEGIN
  FOREACH _tag IN ARRAY coalesce(OLD.tags, '{}') LOOP
    DELETE FROM threadkeep_log_tags WHERE tag = _tag AND name = OLD.name;
  END LOOP;
  INSERT INTO threadkeep_log_tags SELECT unnest(NEW.tags), NEW.name;
  RETURN NULL;
END $$;
CREATE TRIGGER threadkeep_list AFTER INSERT OR UPDATE OR DELETE ON threadkeep_log_index
  FOR EACH ROW EXECUTE FUNCTION threadkeep_list_log();

-- Lists some of the rows that have moved under their present time, and tells whether more may be left.
CREATE FUNCTION threadkeep_settle() RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE _row record; _count integer := 0;
BEGIN
  FOR _row IN SELECT agent, key_hash FROM threadkeep_row_index WHERE updated_at <> listed_at
    LIMIT 200 FOR UPDATE SKIP LOCKED
  LOOP
    UPDATE threadkeep_row_index SET listed_at = updated_at WHERE key_hash = _row.key_hash AND agent = _row.agent;
    _count := _count + 1;
  END LOOP;
  RETURN _count = 200;
END $$;`;

const TAGGED_WRITES = `
CREATE FUNCTION threadkeep_tag_row(_agent text, _key_hash text, _version integer, _tags uuid[], _updated_at float8)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO threadkeep_row_index VALUES (_agent, _key_hash, _version, _tags, _updated_at, _updated_at)
    ON CONFLICT (key_hash, agent) DO UPDATE SET version = _version, tags = _tags, updated_at = _updated_at;
  PERFORM set_config('threadkeep.tagged', _key_hash, true);
END $$;

CREATE FUNCTION threadkeep_tag_log(_agent text, _name text, _version integer, _tags uuid[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF _name IS NULL OR _tags IS NULL THEN RETURN; END IF;
  INSERT INTO threadkeep_log_index VALUES (_agent, _name, _version, _tags)
    ON CONFLICT (name, agent) DO UPDATE SET version = _version, tags = _tags;
END $$;

-- The tags are those of the text's first line, so they count only if the log had no line before.
CREATE FUNCTION threadkeep_append(_agent text, _name text, _new_id uuid, _text text, _version integer, _tags uuid[])
RETURNS text LANGUAGE plpgsql AS $$
DECLARE _info text := threadkeep_append(_agent, _name, _new_id, _text);
BEGIN
  IF (_info::json ->> 'bytes')::bigint = octet_length(_text) THEN
    PERFORM threadkeep_tag_log(_agent, _name, _version, _tags);
  END IF;
  RETURN _info;
END $$;

CREATE FUNCTION threadkeep_write_part(
  _agent text, _name text, _id uuid, _is_first boolean, _text text, _token uuid, _version integer, _tags uuid[])
RETURNS text LANGUAGE plpgsql AS $$
DECLARE _info text := threadkeep_write_part(_agent, _name, _id, _is_first, _text);
BEGIN
  IF _is_first AND _name IS NULL AND _token IS NOT NULL THEN INSERT INTO threadkeep_parts VALUES (_token, _id); END IF;
  PERFORM threadkeep_tag_log(_agent, _name, _version, _tags);
  RETURN _info;
END $$;

-- A receipt outlives an erased log, so it does not keep the name, which its writer knows.
CREATE FUNCTION threadkeep_nameless(_result text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN starts_with(_result, '{"name"') THEN (_result::jsonb - 'name')::text ELSE _result END
$$;

CREATE OR REPLACE FUNCTION threadkeep_finish(_write uuid, _result text) RETURNS text LANGUAGE sql AS $$
  INSERT INTO threadkeep_receipts (id, result) VALUES (_write, coalesce(threadkeep_nameless(_result), 'null'))
  RETURNING coalesce(_result, 'null')
$$;`;

const WATCHERS = `
-- No query finds an unfinished log, so it goes with its writer's lock, which whoever erases the chat takes over.
CREATE FUNCTION threadkeep_lock_ended() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE _id uuid;
BEGIN
  FOR _id IN DELETE FROM threadkeep_parts WHERE token = OLD.token RETURNING log LOOP
    DELETE FROM threadkeep_logs WHERE id = _id AND name IS NULL;
  END LOOP;
  RETURN NULL;
END $$;

CREATE FUNCTION threadkeep_row_written() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
  IF TG_OP <> 'INSERT' AND (OLD.agent, OLD.key_hash) IS DISTINCT FROM (NEW.agent, NEW.key_hash) THEN
    DELETE FROM threadkeep_row_index WHERE key_hash = OLD.key_hash AND agent = OLD.agent;
  END IF;
  IF TG_OP <> 'DELETE' AND NEW.key_hash IS DISTINCT FROM current_setting('threadkeep.tagged', true) THEN
    INSERT INTO threadkeep_row_index VALUES (NEW.agent, NEW.key_hash)
      ON CONFLICT (key_hash, agent) DO UPDATE SET version = 0;
  END IF;
  RETURN NULL;
END $$;

-- A log keeps its tags under a new name, and loses them when its first line arrives.
CREATE FUNCTION threadkeep_log_written() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE _was threadkeep_log_index;
BEGIN
  DELETE FROM threadkeep_log_index WHERE name = OLD.name AND agent = OLD.agent RETURNING * INTO _was;
  IF NEW.name IS NULL THEN RETURN NULL; END IF;
  IF FOUND AND OLD.bytes > 0 AND OLD.agent = NEW.agent THEN
    PERFORM threadkeep_tag_log(NEW.agent, NEW.name, _was.version, _was.tags);
  ELSE
    PERFORM threadkeep_tag_log(NEW.agent, NEW.name, 0, '{}');
  END IF;
  RETURN NULL;
END $$;`;

/** Each call enters the next few old rows or logs as untagged. Workers take turns at a job's row. */
const BACKFILL = `
CREATE FUNCTION threadkeep_enter(_job text, _count integer) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE _at threadkeep_backfill; _agent text; _after text;
BEGIN
  SELECT * INTO _at FROM threadkeep_backfill WHERE job = _job FOR UPDATE;
  IF NOT FOUND THEN RETURN; END IF;
  CASE _job
  WHEN 'rows' THEN
    WITH batch AS (
      SELECT agent, key_hash FROM threadkeep_rows WHERE (agent, key_hash) > (_at.agent, _at.after)
      ORDER BY agent, key_hash LIMIT _count
    ), entered AS (INSERT INTO threadkeep_row_index SELECT * FROM batch ON CONFLICT DO NOTHING)
    SELECT agent, key_hash INTO _agent, _after FROM batch ORDER BY agent DESC, key_hash DESC LIMIT 1;
  WHEN 'logs' THEN
    WITH batch AS (
      SELECT agent, name FROM threadkeep_logs WHERE (name, agent) > (_at.after, _at.agent)
      ORDER BY name, agent LIMIT _count
    ), entered AS (INSERT INTO threadkeep_log_index SELECT * FROM batch WHERE name IS NOT NULL ON CONFLICT DO NOTHING)
    SELECT agent, name INTO _agent, _after FROM batch ORDER BY name DESC, agent DESC LIMIT 1;
  WHEN 'receipts' THEN
    WITH batch AS (
      SELECT id FROM threadkeep_receipts WHERE id > _at.after::uuid ORDER BY id LIMIT _count
    ), cleared AS (
      UPDATE threadkeep_receipts SET result = threadkeep_nameless(result)
      WHERE id = ANY (ARRAY(SELECT id FROM batch)) AND result <> threadkeep_nameless(result))
    SELECT '', id INTO _agent, _after FROM batch ORDER BY id DESC LIMIT 1;
  END CASE;
  IF _after IS NULL THEN DELETE FROM threadkeep_backfill WHERE job = _job;
  ELSE UPDATE threadkeep_backfill SET agent = _agent, after = _after WHERE job = _job;
  END IF;
END $$;

-- Each item has the revision of the index entry with which it was read, and is skipped if that has changed since.
-- One without tags is gone. Skipping what is locked means that these never wait for a turn.
CREATE FUNCTION threadkeep_retag_rows(_agent text, _version integer, _items json) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off AS $$
DECLARE _item record;
BEGIN
  FOR _item IN SELECT * FROM json_to_recordset(_items) AS items (id text, revision text, tags text, at float8) LOOP
    PERFORM FROM threadkeep_row_index WHERE key_hash = _item.id AND agent = _agent AND xmin::text = _item.revision
      FOR UPDATE SKIP LOCKED;
    CONTINUE WHEN NOT FOUND;
    IF _item.tags IS NULL THEN DELETE FROM threadkeep_row_index WHERE key_hash = _item.id AND agent = _agent;
    ELSE
      UPDATE threadkeep_row_index
      SET version = _version, tags = _item.tags::uuid[], updated_at = _item.at, listed_at = _item.at
      WHERE key_hash = _item.id AND agent = _agent;
    END IF;
  END LOOP;
END $$;

CREATE FUNCTION threadkeep_retag_logs(_agent text, _version integer, _items json) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off AS $$
DECLARE _item record;
BEGIN
  FOR _item IN SELECT * FROM json_to_recordset(_items) AS items (id text, revision text, tags text) LOOP
    PERFORM FROM threadkeep_log_index WHERE name = _item.id AND agent = _agent AND xmin::text = _item.revision
      FOR UPDATE SKIP LOCKED;
    CONTINUE WHEN NOT FOUND;
    IF _item.tags IS NULL THEN DELETE FROM threadkeep_log_index WHERE name = _item.id AND agent = _agent;
    ELSE PERFORM threadkeep_tag_log(_agent, _item.id, _version, _item.tags::uuid[]);
    END IF;
  END LOOP;
END $$;`;

/**
 * Only this keeps writers waiting, from its triggers to the commit. The first lock stops none of them, and makes
 * autovacuum give way. If a long transaction is in the way of the triggers, the migration lets go and tries again.
 */
const SWITCH_ON = `
LOCK TABLE threadkeep_locks, threadkeep_rows, threadkeep_logs IN SHARE UPDATE EXCLUSIVE MODE;
SET LOCAL lock_timeout = '100ms';
CREATE TRIGGER threadkeep_parts AFTER DELETE ON threadkeep_locks
  FOR EACH ROW EXECUTE FUNCTION threadkeep_lock_ended();
CREATE TRIGGER threadkeep_index AFTER INSERT OR UPDATE OR DELETE ON threadkeep_rows
  FOR EACH ROW EXECUTE FUNCTION threadkeep_row_written();
CREATE TRIGGER threadkeep_index AFTER INSERT OR UPDATE OF agent, name OR DELETE ON threadkeep_logs
  FOR EACH ROW EXECUTE FUNCTION threadkeep_log_written();
CREATE TRIGGER threadkeep_first_line AFTER UPDATE OF bytes ON threadkeep_logs
  FOR EACH ROW WHEN (OLD.bytes = 0 AND NEW.bytes > 0) EXECUTE FUNCTION threadkeep_log_written();
INSERT INTO threadkeep_backfill (job) SELECT 'rows' WHERE EXISTS (SELECT FROM threadkeep_rows);
INSERT INTO threadkeep_backfill (job) SELECT 'logs' WHERE EXISTS (SELECT FROM threadkeep_logs);
INSERT INTO threadkeep_backfill (job, after)
  SELECT 'receipts', '00000000-0000-0000-0000-000000000000' WHERE EXISTS (SELECT FROM threadkeep_receipts);`;

export const INDEXES = TABLES + TAGS + TAGGED_WRITES + WATCHERS + BACKFILL + QUERIES + SWITCH_ON;
