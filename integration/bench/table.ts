import type { Row } from './row.ts';

/** A figure, or the reason why there is none. */
export type Cell = number | string;

export interface Result {
  readonly row: Pick<Row, 'title' | 'unit'>;
  readonly pinnace: Cell;
  readonly peer: Cell;
}

export const showCell = (cell: Cell, unit: string): string =>
  typeof cell === 'string' ? cell : `${cell.toLocaleString('en', { maximumSignificantDigits: 3 })} ${unit}`;

function ratio({ row, pinnace, peer }: Result): string {
  if (typeof pinnace === 'string' || typeof peer === 'string') return '';
  return `${(row.unit.endsWith('/s') ? pinnace / peer : peer / pinnace).toFixed(2)}×`;
}

/** A ratio above 1 is in Pinnace's favour. */
export function renderTable(results: readonly Result[]): string {
  const lines = results.map((result) => {
    const { row, pinnace, peer } = result;
    return [row.title, showCell(pinnace, row.unit), showCell(peer, row.unit), ratio(result)];
  });
  const header = ['Work', 'Pinnace', 'Upstream 1.34.3, or HAProxy', 'Ratio'];
  return [header, ['---', '--:', '--:', '--:'], ...lines].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
