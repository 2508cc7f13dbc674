import { ServiceAccount } from '#api/kinds';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';

export const serviceAccounts = defineResource(ServiceAccount, {
  shortNames: ['sa'],
  returnsDeleted: true,
  applyDefaults(account) {
    account.secrets &&= account.secrets.map(({ name }) => ({ name }));
  },
  columns: [textColumn('Secrets', ({ secrets = [] }) => secrets.length), ageColumn],
});
