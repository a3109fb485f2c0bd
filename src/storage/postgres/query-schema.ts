/**
 * The queries are STABLE, so each sees one snapshot. They give what is not tagged under `_version`, for the caller to
 * judge, and then what the indexes have. If too much is untagged they end with a line of the kind `behind` instead.
 * The settings make them walk the indexes even while the statistics are missing or out of date.
 */
const QUERY = `RETURNS SETOF threadkeep_answer LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan`;

/** Passes on the untagged items of `index`, with what `source` gives for each, up to a number and a size. */
const untagged = (index: string, id: string, source: string, jobs: string): string => `
  FOR _item IN
    SELECT 'untagged', stale.id, stale.revision, source.* FROM (
      (SELECT ${id} AS id, xmin::text AS revision FROM ${index}
        WHERE agent = _agent AND version >= 0 AND version < _version ORDER BY version LIMIT _batch + 1)
      UNION ALL
      (SELECT ${id}, xmin::text FROM ${index}
        WHERE agent = _agent AND version >= 0 AND version > _version ORDER BY version LIMIT _batch + 1)
    ) AS stale LEFT JOIN LATERAL (${source} OFFSET 0) AS source ON true
  LOOP
    _is_behind := _count = _batch OR _bytes > 4000000;
    EXIT WHEN _is_behind;
    RETURN NEXT _item;
    _count := _count + 1;
    _bytes := _bytes + coalesce(octet_length(_item.head), 0) + coalesce(octet_length(_item.body), 0);
  END LOOP;
  IF _is_behind OR EXISTS (SELECT FROM threadkeep_backfill WHERE job IN (${jobs})) THEN
    RETURN NEXT ROW('behind', NULL, NULL, NULL, NULL)::threadkeep_answer;
    RETURN;
  END IF;`;

const VARIABLES = "_item threadkeep_answer; _count integer := 0; _bytes bigint := 0; _is_behind boolean := false;";

// The indexes sort by bytes, and the tables that they refer to by the database's collation.
const row = (keyHash: string): string =>
  `SELECT key, entry FROM threadkeep_rows WHERE agent = _agent AND key_hash = ${keyHash} COLLATE "default"`;
const log = (name: string, columns: string): string =>
  `SELECT ${columns} FROM threadkeep_logs AS logs WHERE agent = _agent AND name = ${name} COLLATE "default"`;
const FIRST_LINE = "(SELECT line FROM threadkeep_lines WHERE log = logs.id ORDER BY start LIMIT 1)";

const ROWS_OF_TAG = `
  threadkeep_row_tags AS listed, LATERAL (
    SELECT * FROM threadkeep_row_index WHERE key_hash = listed.key_hash AND agent = _agent OFFSET 0) AS indexed
  WHERE tag = _tag AND indexed.version = _version AND indexed.tags @> _tags`;

const ROWS = `
CREATE FUNCTION threadkeep_find_rows(_agent text, _version integer, _batch integer,
  _tags uuid[], _is_count boolean, _at float8, _key_hash text, _limit bigint) ${QUERY} AS $$
DECLARE ${VARIABLES} _tag uuid := _tags[1]; _most integer := 32; _rows integer;
BEGIN
  ${untagged("threadkeep_row_index", "key_hash", row("stale.id"), "'rows'")}
  -- The rarest tag leads. Counting goes only as far as it takes to tell which that is.
  WHILE cardinality(_tags) > 1 AND _most <= 2048 LOOP
    SELECT wanted, (SELECT count(*) FROM (SELECT FROM threadkeep_row_tags WHERE tag = wanted LIMIT _most) AS few)
      INTO _tag, _rows FROM unnest(_tags) AS wanted ORDER BY 2 LIMIT 1;
    EXIT WHEN _rows < _most;
    _most := _most * 4;
  END LOOP;
  IF _is_count AND _tag IS NULL THEN
    RETURN QUERY SELECT 'found', '', '', '', count(*)::text FROM threadkeep_row_index
      WHERE agent = _agent AND version >= 0 AND version = _version;
  ELSIF _is_count THEN
    RETURN QUERY SELECT 'found', '', '', '', count(*)::text FROM ${ROWS_OF_TAG};
  ELSIF _tag IS NULL THEN
    RETURN QUERY SELECT 'found', page.key_hash, '', source.* FROM (
      SELECT key_hash FROM threadkeep_row_index
      WHERE agent = _agent AND version > 0 AND version = _version AND (updated_at, key_hash) < (_at, _key_hash)
      ORDER BY updated_at DESC, key_hash DESC LIMIT _limit
    ) AS page, LATERAL (${row("page.key_hash")} OFFSET 0) AS source;
  ELSE
    -- The rows that are listed in their place, and the few that have moved since they were settled.
    RETURN QUERY SELECT 'found', page.key_hash, '', source.* FROM (
      (SELECT listed.listed_at, listed.key_hash FROM ${ROWS_OF_TAG} AND indexed.updated_at = indexed.listed_at
        AND (listed.listed_at, listed.key_hash) < (_at, _key_hash)
        ORDER BY listed.listed_at DESC, listed.key_hash DESC LIMIT _limit)
      UNION ALL
      (SELECT updated_at, key_hash
        FROM (SELECT * FROM threadkeep_row_index WHERE updated_at <> listed_at OFFSET 0) AS moved
        WHERE agent = _agent AND version = _version AND tags @> _tags AND (updated_at, key_hash) < (_at, _key_hash))
      ORDER BY 1 DESC, 2 DESC LIMIT _limit
    ) AS page, LATERAL (${row("page.key_hash")} OFFSET 0) AS source;
  END IF;
END $$;`;

/** No name is long enough to lie beyond `_last` and still have the prefix. */
const LOGS = `
CREATE FUNCTION threadkeep_find_logs(_agent text, _version integer, _batch integer,
  _tags uuid[], _prefix text, _after text, _limit bigint) ${QUERY} AS $$
DECLARE ${VARIABLES} _first text := greatest(_prefix, _after COLLATE "C"); _last text := _prefix || repeat(chr(1114111), 64);
BEGIN
  ${untagged("threadkeep_log_index", "name", log("stale.id", `${FIRST_LINE}, threadkeep_info(logs)`), "'logs', 'receipts'")}
  IF cardinality(_tags) = 0 THEN
    RETURN QUERY SELECT 'found', name, '', '', info FROM (
      SELECT name FROM threadkeep_log_index
      WHERE agent = _agent AND version > 0 AND version = _version AND name BETWEEN _first AND _last AND name <> _after
      ORDER BY name
    ) AS listed, LATERAL (${log("listed.name", "threadkeep_info(logs) AS info")} OFFSET 0) AS source
    ORDER BY name LIMIT _limit;
  ELSE
    RETURN QUERY SELECT 'found', name, '', '', info FROM threadkeep_log_tags AS listed,
      LATERAL (SELECT version FROM threadkeep_log_index WHERE name = listed.name AND agent = _agent OFFSET 0) AS indexed,
      LATERAL (${log("listed.name", "threadkeep_info(logs) AS info")} OFFSET 0) AS source
    WHERE tag = _tags[1] AND version = _version AND name BETWEEN _first AND _last AND name <> _after
    ORDER BY name LIMIT _limit;
  END IF;
END $$;`;

export const QUERIES = `
CREATE TYPE threadkeep_answer AS (kind text, id text, revision text, head text, body text);${ROWS}${LOGS}`;
