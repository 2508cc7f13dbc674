import { join } from 'node:path';
import type { Identity } from '../pki/certificates.ts';
import type { AuthorityName, SecretName } from '../pki/keyring.ts';

/** A file that a host needs. Its path is relative to the host's folder. */
export type PlannedFile = { readonly path: string } & (
  | { readonly kind: 'text'; readonly text: string }
  | { readonly kind: 'secret'; readonly name: SecretName }
  | { readonly kind: 'authority'; readonly authority: AuthorityName }
  | { readonly kind: 'key-pair'; readonly authority: AuthorityName; readonly identity: Identity }
  | { readonly kind: 'kubeconfig'; readonly server: string; readonly identity: Identity }
);

export interface KeyPairPaths {
  readonly certFile: string;
  readonly keyFile: string;
}

/** Takes note of the files that recipes ask for, and answers with the paths at which the host will find them. */
export class HostFiles {
  readonly #home: string;
  readonly #planned = new Map<string, PlannedFile>();

  constructor(home: string) {
    this.#home = home;
  }

  get planned(): PlannedFile[] {
    return [...this.#planned.values()];
  }

  /** A place in the host's folder that a process fills itself. */
  path(path: string): string {
    return join(this.#home, path);
  }

  text(name: string, text: string): string {
    return this.#plan({ kind: 'text', path: `config/${name}`, text });
  }

  secret(name: SecretName): string {
    return this.#plan({ kind: 'secret', path: `pki/${name}`, name });
  }

  authority(authority: AuthorityName): string {
    return this.#plan({ kind: 'authority', path: `pki/${authority}-ca.crt`, authority });
  }

  keyPair(name: string, authority: AuthorityName, identity: Identity): KeyPairPaths {
    const stem = this.#plan({ kind: 'key-pair', path: `pki/${name}`, authority, identity });
    return { certFile: `${stem}.crt`, keyFile: `${stem}.key` };
  }

  kubeconfig(name: string, server: string, identity: Identity): string {
    return this.#plan({ kind: 'kubeconfig', path: `pki/${name}`, server, identity });
  }

  #plan(file: PlannedFile): string {
    this.#planned.set(file.path, file);
    return this.path(file.path);
  }
}
