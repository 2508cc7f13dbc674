import { X509Certificate } from 'node:crypto';
import type { Pkcs10CertificateRequest } from '@peculiar/x509';
import { formatAge } from '#api/age';
import { findCondition } from '#api/conditions';
import { sameJson } from '#api/equal';
import { CertificateSigningRequest } from '#api/kinds';
import { dnsSubdomainProblems, type NameRule, pathSegmentProblems } from '#api/names';
import { toTime } from '#api/time';
import type { CertificateSigningRequestCondition, CertificateSigningRequestSpec } from '#api/types';
import { defineResource, type WriteContext } from '../../registry/definition.ts';
import { takeMetadata } from '../../registry/status.ts';
import { ageColumn, NONE, textColumn } from '../columns.ts';
import { checking, faultsOf, type Field } from '../validation/field.ts';

type Request = CertificateSigningRequest;

const VERDICTS = ['Approved', 'Denied'];
const FINAL_CONDITIONS = [...VERDICTS, 'Failed'];
const USAGES = (
  'signing,digital signature,content commitment,key encipherment,key agreement,data encipherment,cert sign,crl sign,' +
  'encipher only,decipher only,any,server auth,client auth,code signing,email protection,s/mime,ipsec end system,' +
  'ipsec tunnel,ipsec user,timestamping,ocsp signing,microsoft sgc,netscape sgc'
).split(',');

const pemOf = (base64: string): string => Buffer.from(base64, 'base64').toString();

const signerProblems: NameRule = (name) => {
  const [domain = '', path, extra] = name.split('/');
  const isShaped = path !== undefined && extra === undefined && domain.includes('.');
  return isShaped
    ? [domain, path].flatMap(dnsSubdomainProblems)
    : ["must be a fully qualified domain and path of the form 'example.com/signer-name'"];
};

export async function parseSigningRequest(pem: string): Promise<Pkcs10CertificateRequest> {
  // The library does not load without this.
  await import('reflect-metadata');
  return new (await import('@peculiar/x509')).Pkcs10CertificateRequest(pem);
}

/** The signature shows that whoever asks holds the key. */
async function isSignedRequest(pem: string): Promise<boolean> {
  try {
    return pem.includes('-----BEGIN CERTIFICATE REQUEST-----') && (await (await parseSigningRequest(pem)).verify());
  } catch {
    return false;
  }
}

function holdsCertificate(base64: string): boolean {
  try {
    return Boolean(new X509Certificate(pemOf(base64)));
  } catch {
    return false;
  }
}

function checkSpec(spec: Field<CertificateSigningRequestSpec>, isSigned: boolean): void {
  if (!isSigned) spec.at('request').invalid('must be a PEM block of type CERTIFICATE REQUEST with a valid signature');
  spec.at('signerName').required().is(signerProblems);
  spec
    .at('signerName')
    .must(
      (name) => name !== 'kubernetes.io/legacy-unknown',
      'the legacy signerName is not allowed via this API version',
    );
  spec.at('expirationSeconds').atLeast(600);
  const seen = new Set<string>();
  spec
    .at('usages')
    .required()
    .each((usage) => {
      usage.oneOf(...USAGES);
      usage.unique(seen);
    });
}

function checkStatus(request: Field<Request>, { status: old }: Request): void {
  const status = request.at('status');
  const conditions = status.at('conditions');
  const types = new Set<string>();
  conditions.each((condition) => {
    const { type } = condition.value;
    condition.at('type').required().unique(types);
    condition
      .at('status')
      .required()
      .oneOf('True', ...(FINAL_CONDITIONS.includes(type) ? [] : ['False', 'Unknown']));
  });
  if (VERDICTS.every((verdict) => types.has(verdict)))
    conditions.invalid('Approved and Denied conditions are mutually exclusive');
  for (const type of FINAL_CONDITIONS) {
    if (findCondition(old.conditions, type) && !types.has(type))
      conditions.forbidden(`updates may not remove a condition of type "${type}"`);
  }
  const certificate = status.at('certificate');
  if (certificate.value === old.certificate) return;
  if (old.certificate) certificate.forbidden('updates may not modify existing certificate content');
  else certificate.must(holdsCertificate, 'must contain at least one CERTIFICATE PEM block');
}

function stampConditions(
  { status }: Request,
  before: CertificateSigningRequestCondition[] | undefined,
  { nowMs }: WriteContext,
): void {
  const byType = new Map(before?.map((condition) => [condition.type, condition]));
  for (const condition of status.conditions ?? []) {
    const old = byType.get(condition.type);
    condition.lastUpdateTime ??= toTime(nowMs);
    condition.lastTransitionTime ??=
      (old?.status === condition.status ? old.lastTransitionTime : undefined) ?? toTime(nowMs);
  }
}

function showCondition({ status }: Request): string {
  const has = (type: string): unknown => findCondition(status.conditions, type);
  const verdict = ['Denied', 'Approved'].find(has) ?? 'Pending';
  return `${verdict}${has('Failed') ? ',Failed' : ''}${status.certificate ? ',Issued' : ''}`;
}

export const certificateSigningRequests = defineResource(CertificateSigningRequest, {
  shortNames: ['csr'],
  nameProblems: pathSegmentProblems,
  // An approver decides by who asked, so that comes from the credentials and never from the body.
  prepareCreate({ spec }, { request: { user } }) {
    spec.username = user.name;
    spec.uid = user.uid;
    spec.groups = [...user.groups];
    spec.extra = Object.fromEntries(Object.entries(user.extra ?? {}).map(([key, values]) => [key, [...values]]));
  },
  prepareUpdate(request, before) {
    request.spec = before.spec;
  },
  async validate({ spec }, before) {
    const isSigned = before !== undefined || (await isSignedRequest(pemOf(spec.request)));
    return faultsOf({ spec }, (request) => checkSpec(request.at('spec'), isSigned));
  },
  status: {
    prepare: (request, before, context) => stampConditions(request, before.status.conditions, context),
    validate: checking((request, before) => {
      checkStatus(request, before);
      // A signer writes here, and must not be able to approve what it signs.
      const conditions = request.at('status').at('conditions');
      for (const type of VERDICTS) {
        const [verdict, old] = [findCondition(conditions.value, type), findCondition(before.status.conditions, type)];
        if (verdict && !sameJson(verdict, old))
          conditions.forbidden(`updates may not add or modify a condition of type "${type}"`);
      }
    }),
  },
  subresources: {
    approval: {
      type: 'part',
      owns: ['metadata', 'status'],
      take(request, sent, context) {
        const before = request.status.conditions;
        request.status.conditions = sent.status.conditions;
        takeMetadata(request, sent);
        stampConditions(request, before, context);
      },
      validate: checking(checkStatus),
    },
  },
  selectableFields: { 'spec.signerName': 'spec.signerName' },
  columns: [
    ageColumn,
    textColumn('SignerName', ({ spec }) => spec.signerName),
    textColumn('Requestor', ({ spec }) => spec.username ?? ''),
    textColumn('RequestedDuration', ({ spec }) =>
      spec.expirationSeconds ? formatAge(spec.expirationSeconds * 1000) : NONE,
    ),
    textColumn('Condition', showCondition),
  ],
});
