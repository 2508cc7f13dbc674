import type { Overload } from '../overload.ts';
import { authorizerFunctions } from './authorizer.ts';
import { conversions } from './conversions.ts';
import { formatFunctions } from './formats.ts';
import { listFunctions, optionalFunctions, setFunctions } from './lists.ts';
import { addressFunctions, urlFunctions } from './network.ts';
import { operators } from './operators.ts';
import { quantityFunctions } from './quantity.ts';
import { semverFunctions } from './semver.ts';
import { stringFunctions } from './strings.ts';
import { timeFunctions } from './time.ts';

/** CEL's own functions, the extensions that Kubernetes turns on, and Kubernetes' own. */
const LIBRARIES = [
  operators,
  conversions,
  stringFunctions,
  listFunctions,
  setFunctions,
  optionalFunctions,
  timeFunctions,
  quantityFunctions,
  semverFunctions,
  urlFunctions,
  addressFunctions,
  formatFunctions,
  authorizerFunctions,
];

const byName = new Map<string, Overload[]>();
for (const overload of LIBRARIES.flat()) byName.set(overload.name, [...overloadsNamed(overload.name), overload]);

export function overloadsNamed(name: string): Overload[] {
  return byName.get(name) ?? [];
}
