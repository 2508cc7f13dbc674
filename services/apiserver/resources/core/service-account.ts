import { ServiceAccount } from '#api/kinds';
import { tokenRequest } from '../../authentication/token-request.ts';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, textColumn } from '../columns.ts';

export const serviceAccounts = defineResource(ServiceAccount, {
  shortNames: ['sa'],
  returnsDeleted: true,
  subresources: { token: tokenRequest },
  applyDefaults(account) {
    account.secrets &&= account.secrets.map(({ name }) => ({ name }));
  },
  columns: [textColumn('Secrets', ({ secrets = [] }) => secrets.length), ageColumn],
});
