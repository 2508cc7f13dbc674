const LABELS = {
  Required: 'Required value',
  Invalid: 'Invalid value',
  TypeInvalid: 'Invalid value',
  NotSupported: 'Unsupported value',
  NotFound: 'Not found',
  Duplicate: 'Duplicate value',
  Forbidden: 'Forbidden',
  TooLong: 'Too long',
  TooMany: 'Too many',
} as const;

/** One thing that is wrong with an object. A 422 lists them. */
export interface FieldError {
  readonly type: keyof typeof LABELS;
  /** Such as `spec.containers[0].name`. */
  readonly path: string;
  readonly value?: unknown;
  readonly detail?: string;
}

export const fieldError = {
  required: (path: string, detail?: string): FieldError => ({ type: 'Required', path, detail }),
  invalid: (path: string, value: unknown, detail: string): FieldError => ({
    type: 'Invalid',
    path,
    value: value ?? null,
    detail,
  }),
  notSupported: (path: string, value: unknown, supported: readonly string[]): FieldError => ({
    type: 'NotSupported',
    path,
    value: value ?? '',
    detail: `supported values: ${supported.map((choice) => `"${choice}"`).join(', ')}`,
  }),
  notFound: (path: string, value: unknown): FieldError => ({ type: 'NotFound', path, value }),
  duplicate: (path: string, value: unknown): FieldError => ({ type: 'Duplicate', path, value }),
  forbidden: (path: string, detail: string): FieldError => ({ type: 'Forbidden', path, detail }),
  tooLong: (path: string, maxBytes: number): FieldError => ({
    type: 'TooLong',
    path,
    detail: `may not be more than ${maxBytes} bytes`,
  }),
  tooMany: (path: string, count: number, max: number): FieldError => ({
    type: 'TooMany',
    path,
    value: count,
    detail: `must have at most ${max} items`,
  }),
};

export const fieldErrorReason = ({ type }: FieldError): string => `FieldValue${type}`;

export function describeFieldError({ type, value, detail }: FieldError): string {
  return [LABELS[type], JSON.stringify(value), detail].filter(Boolean).join(': ');
}
