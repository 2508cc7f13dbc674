import { expect, test } from 'vitest';
import { renderTable } from './table.ts';

test.each([
  ['gets/s', 12_345, 3000, '| Work | 12,300 gets/s | 3,000 gets/s | 4.12× |'],
  ['ms', 200, 100, '| Work | 200 ms | 100 ms | 0.50× |'],
  ['s', 3, 'not measured', '| Work | 3 s | not measured |  |'],
] as const)('a ratio is above 1 when Pinnace wins, and needs both figures: %s', (unit, pinnace, peer, line) => {
  const lines = renderTable([{ row: { title: 'Work', unit }, pinnace, peer }]).split('\n');
  expect(lines.at(-1)).toBe(line);
});
