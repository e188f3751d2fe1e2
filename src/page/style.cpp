#include "page/html.h"

namespace firkin::page {

const char* const kStyle = R"css(
:root { color-scheme: light dark; --ink: #1d2430; --faint: #5b6675; --line: #c9d0da; --paper: #fff;
  --card: #f4f6f9; --plus: #2f6fb3; --minus: #c2571a; --good: #1c7a43; --bad: #b3261e; }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e7ee; --faint: #9aa5b4; --line: #424c5a;
  --paper: #14181e; --card: #1f252e; --plus: #6aa7e8; --minus: #ee9258; --good: #5cc689;
  --bad: #f2877f; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 70rem; margin: 0 auto; padding: 1rem 1.25rem 3rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: .5rem 0 .1rem; }
h2 { font-size: 1.15rem; margin: 1.8rem 0 .7rem; padding-bottom: .2rem;
  border-bottom: 1px solid var(--line); }
p { margin: .4rem 0; }
small, .faint, .facts th { color: var(--faint); font-weight: normal; }
.good { color: var(--good); font-weight: 600; }
.bad { color: var(--bad); font-weight: 600; }
pre { background: var(--card); padding: .7rem; border-radius: 6px; overflow: auto; max-height: 34rem;
  font-size: 13px; }
summary { cursor: pointer; }
table { border-collapse: collapse; font-size: 14px; }
th { text-align: left; vertical-align: top; font-weight: normal; padding: 1px .8rem 1px 0; }
.facts th { min-width: 7rem; }
.grid { display: grid; gap: 1rem 2rem; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)); }
.grid.small { grid-template-columns: repeat(auto-fill, minmax(14rem, 1fr)); }
figure { margin: 0 0 .6rem; }
figcaption { font-weight: 600; font-size: 14px; margin-bottom: .25rem; }
.bars { width: 100%; }
.bars th { width: 45%; }
#bytes .bars th { width: 55%; }
#bytes .value { width: 11rem; }
.track i { display: block; height: .8em; min-width: 1px; border-radius: 2px; }
.plus { background: var(--plus); }
.minus { background: var(--minus); }
.value { width: 1%; white-space: nowrap; text-align: right; padding-left: .6rem;
  font-variant-numeric: tabular-nums; }
svg { display: block; width: 100%; height: 56px; fill: var(--plus); background: var(--card); }
.range { display: flex; justify-content: space-between; font-size: 12px; color: var(--faint); }

.wide { overflow-x: auto; overflow-wrap: normal; }
.part { border: 1px solid var(--line); border-radius: 7px; padding: .35rem .6rem;
  background: var(--card); width: fit-content; }
.part .part { background: var(--paper); }
.part .part .part { background: var(--card); }
.part summary { white-space: nowrap; }
.part .facts { max-width: 32rem; margin: .3rem 0; font-size: 13px; }
.part .facts td { overflow-wrap: anywhere; min-width: 8rem; }
.serial, .beside { display: flex; margin: .35rem 0 .2rem; }
.serial { flex-direction: column; align-items: center; }
.serial > .arrow { color: var(--faint); line-height: 1.2; }
.beside { flex-wrap: wrap; gap: .5rem; align-items: flex-start; justify-content: center; }

.tree { font-size: 13px; white-space: nowrap; padding: .3rem 0; }
.tree .fork { display: flex; align-items: center; }
.tree .node { border: 1px solid var(--line); border-radius: 6px; padding: 2px 7px; margin: 2px 0;
  background: var(--card); display: block; flex: none; width: fit-content; }
.tree .leaf { background: var(--paper); border-style: dashed; }
.tree label { cursor: pointer; }
.tree input { position: absolute; opacity: 0; pointer-events: none; }
.tree label { position: relative; }
.tree label::after { content: "+"; position: absolute; top: 1px; right: 5px; color: var(--faint); }
.tree label:has(:checked)::after { content: "\2212"; }
.tree label:has(:focus-visible) { outline: 2px solid var(--plus); }
.tree label b { padding-right: 1em; }
.tree label:not(:has(:checked)) + .branches { display: none; }
.branches { margin-left: 12px; position: relative; flex: none; }
.branches::before, .branch::before, .branch::after { content: ""; position: absolute; }
.branches::before { left: -12px; top: 50%; width: 12px; border-top: 1px solid var(--faint); }
.branch { position: relative; padding-left: 32px; }
.branch::before { left: 0; width: 31px; height: 50%; border: 0 solid var(--faint);
  border-left-width: 1px; }
.branch:first-child::before { top: 50%; border-top-width: 1px; }
.branch:last-child::before { top: 0; border-bottom-width: 1px; }
.branch::after { left: 7px; top: calc(50% - 17px); font-size: 11px; color: var(--faint); }
.branch:first-child::after { content: "yes"; }
.branch:last-child::after { content: "no"; }
.shares { display: flex; height: 5px; margin: 2px 0; }
.shares i { display: block; }
)css";

}  // namespace firkin::page
