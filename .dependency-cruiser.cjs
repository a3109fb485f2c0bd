/** The folders of `src/`, from the top down. Each may import only those after it. */
const LAYERS = [
  ["cli"],
  ["import"],
  ["adapters", "testing"],
  ["index\\.ts"],
  ["manager"],
  ["conversation"],
  ["storage"],
  ["compaction", "recall"],
  ["context"],
  ["budget"],
  ["routing"],
  ["store"],
  ["config"],
  ["transcript"],
  ["shared"],
];

const anyOf = (names) => `^src/(${names.join("|")})(/|$)`;

module.exports = {
  forbidden: [
    { name: "no-cycle-between-files", from: {}, to: { circular: true } },
    { name: "no-cycle-between-folders", scope: "folder", from: { path: "^src/" }, to: { circular: true } },
    ...LAYERS.slice(1).map((layer, above) => ({
      name: `${layer[0].replace(/\W.*/, "")}-imports-down`,
      from: { path: anyOf(layer) },
      to: { path: anyOf(LAYERS.slice(0, above + 1).flat()) },
    })),
    {
      name: "manager-is-private",
      from: { path: anyOf(LAYERS.slice(0, 3).flat()) },
      to: { path: "^src/manager/" },
    },
    {
      name: "databases-share-only-sql",
      from: { path: "^src/storage/(postgres|sqlite|sql)/" },
      to: { path: "^src/storage/(postgres|sqlite)/", pathNot: "^src/storage/$1/" },
    },
    // The rule for folders does not see a cycle between a folder and one inside it. These two stand for that.
    {
      name: "subfolder-imports-its-parent",
      from: { path: "^src/(manager|cli|testing|context(?=/hygiene))/[^/]+/" },
      to: { path: "^src/$1/[^/]+$" },
    },
    {
      name: "parent-imports-its-subfolder",
      from: { path: "^src/(storage|store|context)/[^/]+$" },
      to: { path: "^src/$1/[^/]+/", pathNot: "^src/context/hygiene/" },
    },
  ].map((rule) => ({ severity: "error", ...rule })),
  options: { includeOnly: "^src/", tsPreCompilationDeps: true },
};
