// Which of a pod's pull secrets apply to an image.
import type { Entries } from '../pods/referenced-objects.ts';
import type { RegistryLogin } from '../runtime/runtime.ts';

interface DockerLogin {
  readonly username?: string;
  readonly password?: string;
  readonly auth?: string;
  readonly identitytoken?: string;
}

/** `HOST/PATH`, with Docker Hub's short forms and other names spelled one way. */
function locate(image: string): string {
  const [first = '', ...rest] = image.replace(/@.*|:[^/]*$/g, '').split('/');
  const hasHost = rest.length > 0 && (/[.:]/.test(first) || first === 'localhost');
  const [host, path] = hasHost ? [first, rest] : ['docker.io', [first, ...rest]];
  return [hubAlias(host), ...(hubAlias(host) === 'docker.io' && path.length === 1 ? ['library'] : []), ...path].join(
    '/',
  );
}

const hubAlias = (host: string): string => host.replace(/^(index|registry-1)\.docker\.io$/, 'docker.io');

/** A key names a host, in which `*` stands for one label, and perhaps the start of a path. */
function covers(key: string, location: string): boolean {
  const [keyHost = '', ...keyPath] = key.replace(/^https?:\/\/|(\/v[12])?\/?$/g, '').split('/');
  const [host = '', ...path] = location.split('/');
  const [wanted, labels] = [hubAlias(keyHost).split('.'), host.split('.')];
  const sameHost =
    wanted.length === labels.length && wanted.every((label, index) => label === '*' || label === labels[index]);
  return sameHost && keyPath.every((part, index) => part === path[index]);
}

function loginsIn(secret: Entries): [string, DockerLogin][] {
  const [current, legacy] = [secret.get('.dockerconfigjson'), secret.get('.dockercfg')];
  try {
    const parsed = JSON.parse(new TextDecoder().decode(current ?? legacy)) as Record<string, object | undefined>;
    return Object.entries((current ? parsed['auths'] : parsed) ?? {}).filter(([, login]) => login);
  } catch {
    // Not a pull secret. The parser's message is dropped, since it would quote the secret.
    return [];
  }
}

/** The most specific first. */
export function loginsFor(image: string, secrets: Entries[]): RegistryLogin[] {
  return secrets
    .flatMap(loginsIn)
    .filter(([key]) => covers(key, locate(image)))
    .sort(([one], [other]) => other.length - one.length)
    .map(([, { username, password, auth, identitytoken }]) => ({
      username,
      password,
      auth,
      identityToken: identitytoken,
    }));
}
