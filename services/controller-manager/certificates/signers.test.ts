import { expect, test } from 'vitest';
import { type Applicant, KUBELET_CLIENT, objectionTo, type Usage } from './signers.ts';

const node: Applicant = { commonNames: ['system:node:a'], organizations: ['system:nodes'], alternativeNameTypes: [] };
const SERVING = 'kubernetes.io/kubelet-serving';

test.for<[string, Partial<Applicant>, Usage[], string | undefined]>([
  [KUBELET_CLIENT, {}, ['digital signature', 'client auth'], undefined],
  [KUBELET_CLIENT, { organizations: ['system:nodes', 'system:masters'] }, ['client auth'], 'organization'],
  [KUBELET_CLIENT, { commonNames: ['system:node:a', 'admin'] }, ['client auth'], 'common name'],
  [KUBELET_CLIENT, { alternativeNameTypes: ['dns'] }, ['client auth'], 'subjectAltNames'],
  [KUBELET_CLIENT, {}, ['client auth', 'server auth'], 'invalid usage'],
  [KUBELET_CLIENT, {}, ['digital signature'], 'missing required usage'],
  [SERVING, { alternativeNameTypes: ['dns', 'ip'] }, ['server auth'], undefined],
  [SERVING, { alternativeNameTypes: ['dns', 'url'] }, ['server auth'], 'subjectAltNames'],
])('%s, asked by a node with %j for %j, objects to: %s', ([signerName, differences, usages, objection]) => {
  expect(objectionTo({ signerName, usages, request: '' }, { ...node, ...differences })).toEqual(
    objection && expect.stringContaining(objection),
  );
});
