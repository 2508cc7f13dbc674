/** Receives one line for the user about work that takes a while. */
export type Progress = (message: string) => void;

export interface AptSource {
  readonly kind: 'apt';
  readonly package: string;
  readonly ubuntuPackage?: string;
  /** Debian 12 takes it from Debian 13. Only for Go programs, which need none of the newer release's libraries. */
  readonly fromTrixie?: boolean;
  /** Packages that it needs and that are not libraries. */
  readonly alongside?: readonly string[];
  /** Commands whose file in the package has another name, or lies at this path outside the usual folders. */
  readonly files?: Readonly<Record<string, string>>;
}

export interface CondaSource {
  readonly kind: 'conda';
  /** `NAME=VERSION`, on conda-forge. */
  readonly packages: readonly string[];
}

/** Commands that come together, and how to get them. */
export interface Program {
  readonly name: string;
  /** The first one is asked for its version. */
  readonly commands: readonly [string, ...string[]];
  /** Where an installed copy lies, for a program that is kept off PATH. */
  readonly folders?: readonly string[];
  readonly version?: { readonly args: readonly string[]; readonly oldest: string; readonly before?: string };
  /** It goes into an image that has no C library. */
  readonly isStatic?: boolean;
  readonly source: AptSource | CondaSource;
}
