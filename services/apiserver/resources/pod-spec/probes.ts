import type { Container, LifecycleHandler, Probe } from '#api/types';
import type { Field } from '../validation/field.ts';
import { checkPort, checkPortOrName, matching } from '../validation/formats.ts';

export const PROBES = ['livenessProbe', 'readinessProbe', 'startupProbe'] as const;
const TIMINGS = [
  'initialDelaySeconds',
  'timeoutSeconds',
  'periodSeconds',
  'successThreshold',
  'failureThreshold',
] as const;
const HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc', 'sleep'] as const;

const headerNameProblems = matching(
  /^[-A-Za-z0-9]+$/,
  "a valid HTTP header must consist of alphanumeric characters or '-'",
);

function checkHandler(handler: Field<Probe & LifecycleHandler>, graceSeconds: number): void {
  const type = handler.oneMember(HANDLERS, 'handler type');
  if (type === 'exec') handler.at('exec').at('command').required();
  if (type === 'tcpSocket') checkPortOrName(handler.at('tcpSocket').at('port'));
  if (type === 'grpc') checkPort(handler.at('grpc').at('port'));
  if (type === 'sleep') {
    const detail = `must be non-negative and less than terminationGracePeriodSeconds (${graceSeconds})`;
    handler.at('sleep').must(({ seconds }) => seconds >= 0 && seconds <= graceSeconds, detail);
  }
  if (type === 'httpGet') {
    const action = handler.at('httpGet');
    checkPortOrName(action.at('port'));
    action.at('scheme').oneOf('HTTP', 'HTTPS');
    const headers = action.at('httpHeaders');
    for (const { name } of headers.value ?? []) headers.holding(name).is(headerNameProblems);
  }
}

export function checkProbesAndHooks(container: Field<Container>, graceSeconds: number): void {
  for (const hook of ['postStart', 'preStop'] as const) {
    const handler = container.at('lifecycle').at(hook);
    handler.ifSet((set) => checkHandler(set, graceSeconds));
  }
  for (const purpose of PROBES) {
    container.at(purpose).ifSet((probe) => {
      checkHandler(probe, graceSeconds);
      for (const timing of TIMINGS) probe.at(timing).atLeast(0);
      const grace = probe.at('terminationGracePeriodSeconds');
      grace.atLeast(1);
      // A failed readiness probe kills nothing, and the other two act on their first success.
      if (purpose === 'readinessProbe') grace.unchanged(undefined, 'must not be set for readinessProbes');
      else probe.at('successThreshold').unchanged(1, 'must be 1');
    });
  }
}
