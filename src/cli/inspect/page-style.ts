export const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2028; --quiet: #5a6472; --rule: #dde1e7;
  --main: #2563c9; --cached: #a9c7f5; --fresh: #f2b45c; --compaction: #7c3fc4; --edit: #0b7a60; --limit: #c2302b; }
@media (prefers-color-scheme: dark) {
  :root { --page: #111418; --card: #1a1e24; --ink: #e5e9ef; --quiet: #9aa5b3; --rule: #303741;
    --main: #74a9fa; --cached: #2a4a7c; --fresh: #c98a2e; --compaction: #c39bf5; --edit: #4fd0ad; --limit: #f5837e; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 68rem; padding: 1.5rem 1rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.4rem; }
h2 { margin: 0 0 .5rem; font-size: 1.05rem; }
p { margin: .25rem 0 .5rem; }
section, .figures > div { padding: 1rem; border: 1px solid var(--rule); border-radius: 8px; background: var(--card); }
section { margin-top: 1rem; }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(15rem, 1fr)); gap: 1rem; margin-top: 1rem; }
.figures strong { display: block; font-size: 1.35rem; }
.quiet, .size, th, .legend { color: var(--quiet); font-size: .85rem; font-weight: 400; }
.chart { height: 20rem; padding: .6rem .3rem 2.5rem 2.6rem; }
.chart > svg { width: 100%; height: 100%; overflow: visible; }
text { fill: var(--quiet); font-size: 12px; }
.middle { text-anchor: middle; } .end { text-anchor: end; }
line.grid { stroke: var(--rule); }
line.window { stroke: var(--limit); } line.threshold { stroke: var(--limit); stroke-dasharray: 5 4; }
path.prompt { fill: var(--fresh); } path.cached { fill: var(--cached); }
path.outline { fill: none; stroke: var(--main); vector-effect: non-scaling-stroke; }
g.compaction { fill: var(--compaction); stroke: var(--compaction); } g.compaction line { opacity: .45; }
rect.edit { fill: var(--edit); }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.1rem; margin: .4rem 0; padding: 0; list-style: none; }
.legend li::before { content: ""; display: inline-block; width: .75rem; height: .75rem; margin-right: .4rem; vertical-align: middle; }
.legend .cached::before { background: var(--cached); } .legend .prompt::before { background: var(--fresh); }
.legend .compaction::before { background: var(--compaction); border-radius: 50%; }
.legend .edit::before { background: var(--edit); width: 4px; }
.legend .window::before, .legend .threshold::before { width: 1.1rem; height: 0; border-top: 2px solid var(--limit); }
.legend .threshold::before { border-top-style: dashed; }
table { width: 100%; border-collapse: collapse; font-size: .9rem; }
th, td { padding: .3rem .9rem .3rem 0; text-align: left; vertical-align: top; overflow-wrap: break-word; }
tbody tr { border-top: 1px solid var(--rule); }
.number { text-align: right; white-space: nowrap; } .brief { white-space: nowrap; }
.number, .brief { width: 1%; } td.number { min-width: 4.5rem; }
.part { width: 30%; overflow-wrap: anywhere; }
.name { width: 18%; overflow-wrap: anywhere; }
.wide { padding-right: 0; overflow-wrap: anywhere; } td.wide { color: var(--quiet); }
.clipped { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; }
.bar { width: 100%; height: .7rem; fill: var(--main); }
summary { display: flex; gap: .2rem .5rem; align-items: baseline; padding: .35rem .5rem; cursor: pointer; }
summary::before { content: "▸"; color: var(--quiet); } [open] > summary::before { content: "▾"; }
details { border-top: 1px solid var(--rule); }
details.past > details { margin-left: 1rem; }
summary .text { flex: 1; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.size { white-space: nowrap; }
ol { margin: 0 0 .5rem 1rem; padding: 0; list-style: none; font-size: .85rem; }
ol li { display: grid; grid-template-columns: 9rem minmax(0, 1fr) auto; gap: 0 .6rem; padding: .2rem .5rem; color: var(--quiet); }
ol li, summary { border-left: 3px solid transparent; }
li.context, details.context > summary { border-left-color: var(--main); color: var(--ink); }
li.branch { border-left: 3px dashed var(--quiet); } li.side { border-left: 3px dotted var(--quiet); }
.depth1 { margin-left: 1rem; } .depth2 { margin-left: 2rem; } .depth3 { margin-left: 3rem; } .depth4 { margin-left: 4rem; }
.badge { padding: 0 .4rem; border: 1px solid; border-radius: 1rem; color: var(--quiet); font-size: .75rem; white-space: nowrap; }
.badge.compaction { color: var(--compaction); } .badge.edit { color: var(--edit); }
@media (max-width: 40rem) {
  body { padding: 1rem .5rem; } section, .figures > div { padding: .75rem; } .figures { gap: .5rem; }
  .chart { height: 15rem; } g.middle, thead { display: none; }
  tbody tr { display: flex; flex-wrap: wrap; padding: .3rem 0; } td { padding: 0 .6rem 0 0; }
  .name, .part { flex: 1 0 8rem; } .number, .brief { width: auto; } .wide { width: 100%; }
  summary { flex-wrap: wrap; } summary .text { flex-basis: 85%; }
  ol { margin-left: .4rem; } ol li { grid-template-columns: minmax(0, 1fr) auto; } ol li .text { grid-area: 2 / span 2; }
}
`;
