/** Three private /16s, in case a VPN or an office has routed the whole of one or two. */
const POOLS = ['10.213', '172.29', '198.18'];
export const SUBNET_COUNT = POOLS.length * 256;

/** A route this wide is a default route in halves, as VPNs add it, and says nothing about what is in use. */
const MIN_PREFIX_LENGTH = 8;

/** The first three bytes of a lab's /24. */
export const subnetPrefix = (index: number): string => `${POOLS[index >> 8]}.${index & 0xff}`;

const toNumber = (address: string): number => address.split('.').reduce((sum, byte) => sum * 256 + Number(byte), 0);

/** `destinations` are those of the machine's routes: `default`, an address, or a CIDR. */
export function collides(prefix: string, destinations: readonly string[]): boolean {
  return destinations.some((destination) => {
    const [address = '', length = '32'] = destination.split('/');
    if (address === 'default' || Number(length) < MIN_PREFIX_LENGTH) return false;
    const shift = 32 - Math.min(24, Number(length));
    return toNumber(address) >>> shift === toNumber(`${prefix}.0`) >>> shift;
  });
}
