/** An IPv4 network. Addresses are unsigned 32-bit numbers. */
export interface Cidr {
  readonly first: number;
  readonly prefixLength: number;
  readonly size: number;
}

const OCTET = '(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)';
const ADDRESS = new RegExp(`^${OCTET}\\.${OCTET}\\.${OCTET}\\.${OCTET}$`);

export function parseIpv4(text: string): number | undefined {
  return ADDRESS.exec(text)
    ?.slice(1)
    .reduce((address, octet) => address * 256 + Number(octet), 0);
}

export const formatIpv4 = (address: number): string =>
  [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join('.');

export function parseCidr(text: string): Cidr | undefined {
  const [, host = '', bits] = /^(.*)\/(3[0-2]|[12]?\d)$/.exec(text) ?? [];
  const address = parseIpv4(host);
  if (address === undefined) return undefined;
  const size = 2 ** (32 - Number(bits));
  return { first: address - (address % size), prefixLength: Number(bits), size };
}

export const formatCidr = ({ first, prefixLength }: Cidr): string => `${formatIpv4(first)}/${prefixLength}`;

export const cidrContains = ({ first, size }: Cidr, address: number): boolean =>
  address >= first && address < first + size;

export const cidrsOverlap = (one: Cidr, other: Cidr): boolean =>
  cidrContains(one, other.first) || cidrContains(other, one.first);
