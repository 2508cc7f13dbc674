import type { Table } from './table-format.ts';
import facts from './table.json' with { type: 'json' };

export const table = facts as Table;
