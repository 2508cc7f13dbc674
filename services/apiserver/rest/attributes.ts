import { badRequest } from '#api/errors';
import { pathSegmentProblems } from '#api/names';
import { booleanOption } from '../registry/options.ts';
import { type Attributes, pinnedName } from '../request.ts';

const VERBS_BY_METHOD = new Map([
  ['GET', 'get'],
  ['HEAD', 'get'],
  ['POST', 'create'],
  ['PUT', 'update'],
  ['PATCH', 'patch'],
  ['DELETE', 'delete'],
]);
const NAMESPACE_SUBRESOURCES = new Set(['status', 'finalize']);

function decodeSegment(segment: string = ''): string {
  let text = segment;
  try {
    if (segment.includes('%')) text = decodeURIComponent(segment);
  } catch {
    throw badRequest(`"${segment}" is not valid percent-encoding`);
  }
  const [problem] = pathSegmentProblems(text);
  if (problem) throw badRequest(`invalid name ${JSON.stringify(text)}: ${problem}`);
  return text;
}

/** Takes `/api/v1/…` or `/apis/GROUP/VERSION/…` apart: `[watch/][namespaces/NS/]RESOURCE[/NAME[/SUBRESOURCE[/…]]]`. */
export function parseRequestLine(method: string, url: string): { attributes: Attributes; trailingPath: string } {
  const queryAt = url.includes('?') ? url.indexOf('?') : url.length;
  const path = url.slice(0, queryAt);
  const options = new URLSearchParams(url.slice(queryAt));
  const [, root, ...segments] = path.split('/');
  const group = root === 'apis' ? (segments.shift() ?? '') : '';
  const version = segments.shift() ?? '';
  if ((root !== 'api' && root !== 'apis') || !segments[0]) {
    const nothing = { group: '', version: '', resource: '', subresource: '', namespace: '', name: '' };
    return { attributes: { ...nothing, verb: method.toLowerCase(), path, options }, trailingPath: '' };
  }

  // The older spellings put `watch` or `proxy` in front.
  const prefix = segments[0] === 'watch' || segments[0] === 'proxy' ? segments.shift() : undefined;
  const namespace = segments[0] === 'namespaces' ? decodeSegment(segments[1]) : '';
  if (namespace && segments[2] && !NAMESPACE_SUBRESOURCES.has(segments[2])) segments.splice(0, 2);
  if (prefix === 'proxy') segments.splice(2, 0, 'proxy');
  const [resource = '', , subresource = ''] = segments;
  let name = decodeSegment(segments[1]);

  let verb = VERBS_BY_METHOD.get(method) ?? (subresource === 'proxy' ? 'get' : method.toLowerCase());
  if (verb === 'delete' && !name) verb = 'deletecollection';
  if (verb === 'get' && prefix === 'watch') verb = 'watch';
  if (verb === 'get' && !name) verb = booleanOption(options, 'watch') ? 'watch' : 'list';
  if (!name && (verb === 'list' || verb === 'watch')) name = pinnedName(options);
  const trailingPath = segments.length > 3 ? `/${segments.slice(3).join('/')}` : '';
  return { attributes: { verb, group, version, resource, subresource, namespace, name, path, options }, trailingPath };
}
