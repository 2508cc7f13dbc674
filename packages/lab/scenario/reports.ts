import type { Report } from './scenario.ts';
import { seconds } from './verdict.ts';

const WIDTH = 900;
const PLOT_HEIGHT = 130;
const MARGIN = 40;
const BARS = 150;

/** Text for HTML or XML, where most control characters may not appear even as references. */
const escape = (text: string): string =>
  text.replaceAll(/[^\P{Cc}\t\n]/gu, '').replaceAll(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);

export function junitReport({ name, checks, durationMs }: Report): string {
  const cases = checks.map((check) => {
    const outcome = check.passed ? '' : `<failure message="${escape(check.found)}"/>`;
    return `  <testcase classname="${escape(name)}" name="${escape(check.name)}">${outcome}</testcase>\n`;
  });
  const failures = checks.filter(({ passed }) => !passed).length;
  return `<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="${escape(name)}" tests="${checks.length}" failures="${failures}" time="${durationMs / 1000}">
${cases.join('')}</testsuite>
`;
}

const xOf = (atMs: number, { durationMs }: Report): number =>
  Math.round(MARGIN + Math.min(1, atMs / Math.max(1, durationMs)) * (WIDTH - 2 * MARGIN));
const yOf = (value: number, top: number): number => Math.round(20 + PLOT_HEIGHT * (1 - value / top));

/** Axes, and a numbered line at each fault, around the marks. */
function plot(title: string, top: number, marks: string[], report: Report): string {
  const floor = yOf(0, 1);
  const faults = report.faults.map(({ atMs, message }, index) => {
    const x = xOf(atMs, report);
    return `<path class="fault" d="M${x} 16V${floor}"/><text x="${x}" y="12">${index + 1}<title>${escape(message)}</title></text>`;
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => {
    const atMs = share * report.durationMs;
    return `<text x="${xOf(atMs, report)}" y="${floor + 16}">${seconds(Math.round(atMs / 100) * 100)}</text>`;
  });
  return `<h2>${escape(title)}</h2>
<svg viewBox="0 0 ${WIDTH} ${floor + 24}" role="img">${marks.join('')}${faults.join('')}${ticks.join('')}
<path class="axis" d="M${MARGIN} 20V${floor}H${WIDTH - MARGIN}"/>
<text x="20" y="24">${top}</text><text x="20" y="${floor}">0</text></svg>`;
}

function requestsPlot({ name, requests }: Report['traffic'][number], report: Report): string {
  const barMs = Math.ceil(Math.max(1, report.durationMs) / BARS / 100) * 100;
  const bars = Array.from({ length: Math.ceil((report.durationMs + 1) / barMs) }, () => ({ good: 0, bad: 0 }));
  for (const { atMs, error } of requests) {
    const bar = bars[Math.floor(atMs / barMs)];
    if (bar) bar[error === undefined ? 'good' : 'bad']++;
  }
  const top = Math.max(1, ...bars.map(({ good, bad }) => good + bad));
  const marks = bars.flatMap(({ good, bad }, index) => {
    const [left, right] = [xOf(index * barMs, report), xOf((index + 1) * barMs, report)];
    const box = (kind: string, from: number, to: number): string =>
      `<path class="${kind}" d="M${left} ${yOf(from, top)}V${yOf(to, top)}H${right}V${yOf(from, top)}"/>`;
    return [box('bad', 0, bad), box('good', bad, bad + good)];
  });
  return plot(`Requests to ${name}, for each ${seconds(barMs)}. Failures are red`, top, marks, report);
}

function podsPlot(report: Report): string {
  const top = Math.max(1, ...report.readyPods.map(({ count }) => count));
  const steps = report.readyPods.map(({ atMs, count }) => `H${xOf(atMs, report)}V${yOf(count, top)}`);
  const line = `M${MARGIN} ${yOf(report.readyPods[0]?.count ?? 0, top)}${steps.join('')}H${WIDTH - MARGIN}`;
  return plot('Ready pods', top, [`<path class="pods" d="${line}"/>`], report);
}

const STYLE = `body{font:15px/1.5 system-ui,sans-serif;max-width:${WIDTH}px;margin:2em auto;padding:0 1em;color:#222}
h2{font-size:1em;margin:1.5em 0 .3em}td{padding:.2em 1em .2em 0;vertical-align:top}
.passed{color:#1a7f37}.failed{color:#cf222e}text{font-size:11px;text-anchor:middle;fill:#555}
.good{fill:#8fd19e}.bad{fill:#cf222e}.axis{fill:none;stroke:#999}.pods{fill:none;stroke:#0969da;stroke-width:2}
.fault{stroke:#222;stroke-dasharray:3 3}`;

/** One file with no script and nothing to fetch. */
export function htmlReport(report: Report): string {
  const verdict = (passed: boolean): string =>
    passed ? '<b class="passed">passed</b>' : '<b class="failed">failed</b>';
  const checks = report.checks.map(
    ({ name, passed, found }) => `<tr><td>${verdict(passed)}<td>${escape(name)}<td>${escape(found)}`,
  );
  const faults = report.faults.map(({ atMs, message }) => `<li>At ${seconds(atMs)}, ${escape(message)}`);
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>${escape(report.name)}</title><style>${STYLE}</style>
<h1>${escape(report.name)}: ${verdict(report.passed)}</h1>
<p>${seconds(report.durationMs)}, with seed ${report.seed}.
<table>${checks.join('\n')}</table>
${report.traffic.map((traffic) => requestsPlot(traffic, report)).join('\n')}
${podsPlot(report)}
<h2>Faults</h2><ol>${faults.join('\n')}</ol>
`;
}
