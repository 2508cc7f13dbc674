// The syntax of names. Each function lists what is wrong with a text, so an empty list means that it is fine.

export type NameRule = (text: string) => string[];

const LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const WORD = '[A-Za-z0-9](?:[-\\w.]*[A-Za-z0-9])?';
const ENDS = 'and must start and end with an alphanumeric character';

function nameRule(maxLength: number, pattern: string, explanation: string): NameRule {
  const syntax = new RegExp(`^(?:${pattern})$`);
  return (text) => {
    if (text.length > maxLength) return [`must be no more than ${maxLength} characters`];
    return syntax.test(text) ? [] : [explanation];
  };
}

export const dnsLabelProblems = nameRule(
  63,
  LABEL,
  `a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', ${ENDS}`,
);

export const dnsSubdomainProblems = nameRule(
  253,
  `${LABEL}(?:\\.${LABEL})*`,
  `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', ${ENDS}`,
);

export const dns1035LabelProblems = nameRule(
  63,
  `(?=[a-z])${LABEL}`,
  "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with a letter, and not end with '-'",
);

export const labelValueProblems = nameRule(
  63,
  `|${WORD}`,
  `a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', ${ENDS}`,
);

const namePartProblems = nameRule(63, WORD, `must consist of alphanumeric characters, '-', '_' or '.', ${ENDS}`);

/** `name` or `example.com/name`, as the key of a label is. */
export function qualifiedNameProblems(text: string): string[] {
  const slash = text.indexOf('/');
  const ofName = namePartProblems(text.slice(slash + 1)).map((problem) => `name part ${problem}`);
  if (slash < 0) return ofName;
  return [...dnsSubdomainProblems(text.slice(0, slash)).map((problem) => `prefix part ${problem}`), ...ofName];
}

/** The least that any name must meet, because it is a step in a URL and in a storage key. */
export function pathSegmentProblems(text: string): string[] {
  if (text === '.' || text === '..') return [`may not be '${text}'`];
  return ['/', '%'].filter((sign) => text.includes(sign)).map((sign) => `may not contain '${sign}'`);
}

const keySyntaxProblems = nameRule(
  253,
  '[-\\w.]+',
  "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
);

/** A key of a ConfigMap or a Secret. It becomes a file's name, beside the kubelet's own `..data`. */
export function dataKeyProblems(text: string): string[] {
  if (text === '.' || text === '..') return [`must not be '${text}'`];
  return text.startsWith('..') ? ["must not start with '..'"] : keySyntaxProblems(text);
}

/** A port's name, as IANA has them. */
export const portNameProblems = nameRule(
  15,
  '(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*',
  "must contain at least one letter, and consist of lower case alphanumeric characters with single '-' between them",
);
