// Cluster IPs and node ports are claims, committed with their Service. What is picked here is only a proposal: if
// another write takes it first, this one loses its transaction and picks again.
import { internalError } from '#api/errors';
import { type FieldError, fieldError } from '#api/field-error';
import { formatIpv4, parseCidr, parseIpv4 } from '#api/ipv4';
import type { ServiceSpec } from '#api/types';
import { HEADLESS, mayHaveNodePorts, needsClusterIp, needsHealthCheckPort, needsNodePorts } from './service-type.ts';

export interface Pool {
  readonly first: number;
  readonly last: number;
  /** How many at the low end are drawn last, so that they stay free for those who ask for them by number. */
  readonly reserved: number;
  /** As the flag spelled it. */
  readonly text: string;
}

export interface Allocator {
  readonly addresses: Pool;
  readonly nodePorts: Pool;
  isClaimed(name: string): boolean;
  /** In [0, 1). */
  readonly random: () => number;
}

function poolOf(text: string, first: number, last: number, share: number, maxReserved: number): Pool {
  if (!(first <= last)) throw new Error(`${text} is not a range to allocate from`);
  const size = last - first + 1;
  const reserved = size <= 16 ? 0 : Math.min(Math.max(16, Math.ceil(size / share)), maxReserved);
  return { first, last, reserved, text };
}

export function addressPool(text: string): Pool {
  const { first = NaN, size = 0 } = parseCidr(text) ?? {};
  return poolOf(text, first + 1, first + size - 2, 16, 256);
}

export function portPool(text: string): Pool {
  const [first = NaN, last = NaN] = text.split('-').map(Number);
  return poolOf(text, first, last, 32, 128);
}

/** Starts at a random place, so that concurrent writes rarely pick the same. */
export function draw(
  { first, last, reserved }: Pool,
  isFree: (value: number) => boolean,
  random: number,
): number | undefined {
  for (const [start, size] of [
    [first + reserved, last - first - reserved + 1],
    [first, reserved],
  ] as const) {
    const offset = Math.floor(random * size);
    for (let step = 0; step < size; step++) {
      const value = start + ((offset + step) % size);
      if (isFree(value)) return value;
    }
  }
  return undefined;
}

/** The addresses of the apiserver and of DNS, which pods are told whether or not a Service holds them. */
const WELL_KNOWN_OFFSETS = [0, 9];

const addressClaim = (address: string): string => `cluster-ip/${address}`;
const portClaim = (port: number): string => `node-port/${port}`;

/** One node port may serve both TCP and UDP, and is then claimed once. */
export function serviceClaims({ clusterIP, ports = [], healthCheckNodePort }: ServiceSpec): string[] {
  const nodePorts = new Set([...ports.map(({ nodePort }) => nodePort), healthCheckNodePort]);
  const claims = [...nodePorts].flatMap((port) => (port ? [portClaim(port)] : []));
  return clusterIP && clusterIP !== HEADLESS ? [addressClaim(clusterIP), ...claims] : claims;
}

function assignAddress(
  spec: ServiceSpec,
  { addresses: pool, random }: Allocator,
  isFree: (claim: string) => boolean,
): FieldError[] {
  if (spec.clusterIP === undefined && spec.clusterIPs === undefined) {
    const isUsable = (address: number): boolean =>
      !WELL_KNOWN_OFFSETS.includes(address - pool.first) && isFree(addressClaim(formatIpv4(address)));
    const drawn = draw(pool, isUsable, random());
    if (drawn === undefined) throw internalError('failed to allocate a serviceIP: range is full');
    spec.clusterIP = formatIpv4(drawn);
    spec.clusterIPs = [spec.clusterIP];
    return [];
  }
  const { clusterIP = HEADLESS, clusterIPs } = spec;
  const address = parseIpv4(clusterIP);
  if (address === undefined) return [];
  const refuse = (why: string): FieldError[] => [
    fieldError.invalid('spec.clusterIPs', clusterIPs, `failed to allocate IP ${clusterIP}: ${why}`),
  ];
  if (address < pool.first || address > pool.last) {
    return refuse(`the provided IP (${clusterIP}) is not in the valid range. The range of valid IPs is ${pool.text}`);
  }
  return isFree(addressClaim(clusterIP)) ? [] : refuse('provided IP is already allocated');
}

function assignNodePorts(
  spec: ServiceSpec,
  { nodePorts: pool, random }: Allocator,
  isFree: (claim: string) => boolean,
): FieldError[] {
  const ports = spec.ports ?? [];
  const asked = ports.map(({ nodePort }, index) => ({ port: nodePort, path: `spec.ports[${index}].nodePort` }));
  if (needsHealthCheckPort(spec)) asked.push({ port: spec.healthCheckNodePort, path: 'spec.healthCheckNodePort' });
  for (const { port, path } of asked) {
    if (port === undefined) continue;
    if (port < pool.first || port > pool.last) {
      return [
        fieldError.invalid(
          path,
          port,
          `provided port is not in the valid range. The range of valid ports is ${pool.text}`,
        ),
      ];
    }
    const isShared = path === 'spec.healthCheckNodePort' && ports.some(({ nodePort }) => nodePort === port);
    if (isShared || !isFree(portClaim(port)))
      return [fieldError.invalid(path, port, 'provided port is already allocated')];
  }

  const taken = new Set(asked.map(({ port }) => port));
  const drawPort = (): number => {
    const drawn = draw(pool, (port) => !taken.has(port) && isFree(portClaim(port)), random());
    if (drawn === undefined) throw internalError('failed to allocate a nodePort: range is full');
    taken.add(drawn);
    return drawn;
  };
  // Port 53 on TCP and on UDP share one node port.
  const byServicePort = new Map(ports.filter(({ nodePort }) => nodePort).map(({ port, nodePort }) => [port, nodePort]));
  for (const port of needsNodePorts(spec) ? ports : []) {
    port.nodePort ??= byServicePort.get(port.port) ?? drawPort();
    byServicePort.set(port.port, port.nodePort);
  }
  if (needsHealthCheckPort(spec)) spec.healthCheckNodePort ??= drawPort();
  return [];
}

/** Fills in what the Service needs and did not ask for, and reports what it asked for and cannot have. */
export function allocate(spec: ServiceSpec, before: ServiceSpec | undefined, allocator: Allocator): FieldError[] {
  const held = new Set(before && serviceClaims(before));
  const isFree = (claim: string): boolean => held.has(claim) || !allocator.isClaimed(claim);
  // An address that the Service has cannot change, which validation reports better.
  const errors = needsClusterIp(spec) && !before?.clusterIP ? assignAddress(spec, allocator, isFree) : [];
  return errors.length === 0 && mayHaveNodePorts(spec) ? assignNodePorts(spec, allocator, isFree) : errors;
}
