// The lab's packet rules, as text for `nft -f`, which applies a whole file or none of it.
import type { Cut } from '../ground.ts';

export const MACHINE_NAME_PREFIX = 'pinnace-';
/** The name of the machine's link to a lab, and of the lab's table and cgroup. */
export const machineName = (labId: string): string => `${MACHINE_NAME_PREFIX}${labId}`;

/** Deleting a table that is not there is an error, and adding one that is there is not. */
export const dropTable = (table: string): string => `add table ${table}\ndelete table ${table}\n`;

/** All that a lab adds to the machine's own firewall. */
export function machineRules(link: string, prefix: string): string {
  return `${dropTable(`ip ${link}`)}
table ip ${link} {
  # Publishing the API on 127.0.0.1 makes the link route loopback addresses. Pods must not use that to reach the
  # machine's local services. Replies from the API still have the link's address at this priority.
  chain guard-loopback {
    type filter hook prerouting priority raw;
    iifname "${link}" ip daddr 127.0.0.0/8 drop
    iifname "${link}" ip saddr 127.0.0.0/8 drop
  }
  # The machine's neighbours, and other labs, cannot route in.
  chain guard-lab {
    type filter hook forward priority filter;
    oifname "${link}" ct state established,related accept
    oifname "${link}" drop
  }
  chain publish-api {
    type nat hook output priority -100;
  }
  chain hide-addresses {
    type nat hook postrouting priority srcnat;
    ip saddr 127.0.0.0/8 oifname "${link}" masquerade
    ip saddr ${prefix}.0/24 oifname != "${link}" masquerade
  }
}
`;
}

export function publishApiRule(link: string, port: number, target: string): string {
  return `flush chain ip ${link} publish-api
add rule ip ${link} publish-api ip daddr 127.0.0.1 tcp dport ${port} dnat to ${target}
`;
}

/** Docker drops what iptables forwards, and no other table can overrule a drop. These go into its own chain. */
export const forwardExceptions = (link: string): string[][] => [
  ['FORWARD', '-i', link, '-j', 'ACCEPT'],
  ['FORWARD', '-o', link, '-j', 'ACCEPT'],
];

export const dropVerdict = (percent: number): string =>
  percent >= 100 ? 'drop' : `numgen random mod 10000 < ${Math.round(percent * 100)} drop`;

/** The faults, on the lab's own switch. ARP still passes, so a cut is pure silence and healing takes no time. */
export function cutRules(cuts: readonly Cut[], portOf: (host: string) => string): string {
  const rules = cuts.map(({ from, to, percent }) =>
    [
      'ether type != arp',
      from === undefined ? [] : `iifname "${portOf(from)}"`,
      to === undefined ? [] : `oifname "${portOf(to)}"`,
      dropVerdict(percent),
    ]
      .flat()
      .join(' '),
  );
  return `${dropTable('bridge faults')}
table bridge faults {
  chain cuts {
    type filter hook forward priority filter;
    ${rules.join('\n    ')}
  }
}
`;
}
