import { fieldError } from '#api/field-error';
import { Secret } from '#api/kinds';
import { lookUp } from '#api/meta';
import { defineResource } from '../../registry/definition.ts';
import { ageColumn, countKeys, textColumn } from '../columns.ts';
import { checking, type Field } from '../validation/field.ts';
import { checkData, checkFrozen, MAX_DATA_BYTES } from './config-map.ts';

const ACCOUNT_ANNOTATION = 'kubernetes.io/service-account.name';

function applyDefaults(secret: Secret): void {
  secret.type ??= 'Opaque';
  if (!secret.stringData) return;
  const encoded = Object.entries(secret.stringData).map(
    ([key, text]) => [key, Buffer.from(text).toString('base64')] as const,
  );
  secret.data = { ...secret.data, ...Object.fromEntries(encoded) };
  delete secret.stringData;
}

function holdsJsonObject(base64: string): boolean {
  try {
    const value: unknown = JSON.parse(Buffer.from(base64, 'base64').toString());
    return typeof value === 'object' && !Array.isArray(value);
  } catch {
    return false;
  }
}

/** No fault may quote a value: it would end up in logs. */
function checkContents(secret: Field<Secret>): void {
  const { type, data, metadata } = secret.value;
  const entry = (key: string): Field<string | undefined> => secret.child(`data[${key}]`, lookUp(data, key));
  const absentOf = (...keys: string[]): Field<unknown>[] => keys.map(entry).filter(({ value }) => value === undefined);
  switch (type) {
    case 'kubernetes.io/service-account-token':
      secret
        .child(`metadata.annotations[${ACCOUNT_ANNOTATION}]`, metadata.annotations?.[ACCOUNT_ANNOTATION])
        .required();
      break;
    case 'kubernetes.io/dockercfg':
    case 'kubernetes.io/dockerconfigjson': {
      const config = entry(`.${type.slice('kubernetes.io/'.length)}`);
      if (config.value === undefined) config.missing();
      else if (!holdsJsonObject(config.value))
        config.holding('<secret contents redacted>').invalid('must be a JSON object');
      break;
    }
    case 'kubernetes.io/basic-auth': {
      const absent = absentOf('username', 'password');
      if (absent.length === 2) for (const key of absent) key.missing();
      break;
    }
    case 'kubernetes.io/ssh-auth':
      entry('ssh-privatekey').required();
      break;
    case 'kubernetes.io/tls':
      for (const key of absentOf('tls.crt', 'tls.key')) key.missing();
      break;
    default:
  }
}

export const secrets = defineResource(Secret, {
  applyDefaults,
  validate: checking((secret, before) => {
    if (checkData(secret.at('data'), 'base64') > MAX_DATA_BYTES)
      secret.report(fieldError.tooLong('data', MAX_DATA_BYTES));
    checkContents(secret);
    checkFrozen(secret, before, ['data']);
  }),
  immutable: ['type'],
  selectableFields: { type: 'type' },
  columns: [textColumn('Type', ({ type = '' }) => type), textColumn('Data', ({ data }) => countKeys(data)), ageColumn],
});
