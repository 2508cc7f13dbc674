// A schema must be structural: each value has one type, given outside allOf, anyOf, oneOf and not. Pruning, defaults,
// field ownership and CEL's types all rely on that.
import { sameJson } from '#api/equal';
import { cloneJson, isObject } from '#api/json-value';
import { lookUp } from '#api/meta';
import { normalize } from '#api/schema/normalize';
import type { JSONSchemaProps, ValidationRule } from '#api/types';
import { type Budget, CelError, REQUEST_COST_LIMIT } from '../../cel/budget.ts';
import type { Program } from '../../cel/compile.ts';
import { compilePattern } from '../../cel/regex.ts';
import type { Field } from '../../resources/validation/field.ts';
import { applySchemaDefaults } from '../instances/defaults.ts';
import { compileForRule, ERROR_TYPES, followFieldPath, selfTypeOf } from '../instances/rules.ts';
import { structureOf } from '../instances/structure.ts';
import { errorsAt } from '../instances/validation.ts';
import { itemsOf, valuesOf } from '../json-schema.ts';

type SchemaField = Field<JSONSchemaProps>;

interface Position {
  readonly level: 'at the root' | 'for specified object fields' | 'for specified array items';
  /** Inside a list whose items have no keys, where nothing has an old value. */
  readonly hasNoHistory: boolean;
  readonly budget: Budget;
}

const TYPES = ['array', 'boolean', 'integer', 'number', 'object', 'string'];
const UNSUPPORTED = [
  'id',
  '$schema',
  '$ref',
  'additionalItems',
  'patternProperties',
  'definitions',
  'dependencies',
] as const;
/** What says how a value is built, as opposed to which values are allowed. */
const STRUCTURE = ['type', 'description', 'title', 'default', 'nullable', 'additionalProperties'];
const INT_OR_STRING = [{ type: 'integer' }, { type: 'string' }];

export function checkSchema(root: SchemaField, budget: Budget): void {
  root.at('type').must((type) => type === 'object', 'must be object at the root');
  root.at('nullable').absent('nullable cannot be true at the root');
  root.at('additionalProperties').absent('must not be used at the root');
  const { type: _, description: __, properties = {}, ...rest } = root.value.properties?.['metadata'] ?? {};
  if (
    Object.keys(rest).length > 0 ||
    Object.keys(properties).some((name) => name !== 'name' && name !== 'generateName')
  ) {
    root
      .child('properties[metadata]')
      .forbidden('must not specify anything other than name and generateName, but metadata is implicitly specified');
  }
  checkNode(root, { level: 'at the root', hasNoHistory: false, budget });
}

function checkNode(field: SchemaField, position: Position): void {
  const schema = field.value;
  const faultsBefore = field.faultCount;
  checkType(field, position);
  checkListType(field);
  checkConstraints(field, position.budget);

  const inObject = { ...position, level: 'for specified object fields' } as const;
  field.at('properties').eachEntry((property) => checkNode(property, inObject));
  field.child('additionalProperties', valuesOf(schema)).ifSet((values) => checkNode(values, inObject));
  const hasNoHistory = position.hasNoHistory || schema['x-kubernetes-list-type'] !== 'map';
  field
    .child('items', itemsOf(schema))
    .ifSet((items) => checkNode(items, { ...position, level: 'for specified array items', hasNoHistory }));

  // Rules need a sound schema to be compiled against, and a default needs sound rules.
  if (field.faultCount === faultsBefore)
    field.at('x-kubernetes-validations').each((rule) => checkRule(rule, schema, position));
  if (field.faultCount === faultsBefore && schema.default !== undefined) checkDefault(field, position.budget);
}

function checkType(field: SchemaField, { level }: Position): void {
  const schema = field.value;
  const { type, properties, additionalProperties } = schema;
  const keepsUnknown = schema['x-kubernetes-preserve-unknown-fields'];
  field.at('type').oneOf(...TYPES);
  if (schema['x-kubernetes-embedded-resource']) {
    field
      .at('type')
      .required('must be object if x-kubernetes-embedded-resource is true')
      .must((each) => each === 'object', 'must be object if x-kubernetes-embedded-resource is true');
    if (!keepsUnknown && !properties)
      field
        .at('properties')
        .missing(
          'must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields',
        );
  } else if (!keepsUnknown && !schema['x-kubernetes-int-or-string']) {
    field.at('type').required(`must not be empty ${level}`);
  }
  if (type === 'array' && !schema.items) field.at('items').missing('must be specified');
  if (properties && additionalProperties !== undefined && additionalProperties !== true) {
    field.at('additionalProperties').forbidden('additionalProperties and properties are mutual exclusive');
  }
  field.at('x-kubernetes-preserve-unknown-fields').must((keeps) => keeps, 'must be true or undefined');
  field.at('x-kubernetes-map-type').oneOf('atomic', 'granular');
  if (schema['x-kubernetes-map-type'] && type !== 'object')
    field.at('type').invalid('must be object if x-kubernetes-map-type is specified');
}

function checkListType(field: SchemaField): void {
  const { type, 'x-kubernetes-list-type': listType } = field.value;
  const keys = field.at('x-kubernetes-list-map-keys');
  const items = field.child('items', itemsOf(field.value) ?? {});
  field.at('x-kubernetes-list-type').oneOf('atomic', 'set', 'map');
  if (listType && type !== 'array') field.at('type').invalid('must be array if x-kubernetes-list-type is specified');
  if (keys.value && listType !== 'map')
    field.at('x-kubernetes-list-type').missing('must be map if x-kubernetes-list-map-keys is non-empty');
  if (listType === 'set' && items.value.type === 'object' && items.value['x-kubernetes-map-type'] !== 'atomic') {
    items.at('x-kubernetes-map-type').invalid('must be atomic as item of a list with x-kubernetes-list-type=set');
  }
  if (listType !== 'map') return;
  keys
    .required('must not be empty if x-kubernetes-list-type is map')
    .must((names) => new Set(names).size === names.length, 'must not contain duplicate entries');
  if (items.value.type !== 'object')
    return items.at('type').invalid("must be object if parent array's x-kubernetes-list-type is map");
  for (const name of keys.value ?? []) {
    const key = items.child(`properties[${name}]`, lookUp(items.value.properties, name));
    if (!key.value) keys.invalid('entries must all be names of item properties');
    else if (key.value.type === 'object' || key.value.type === 'array')
      key.at('type').invalid("must be a scalar type if parent array's x-kubernetes-list-type is map");
    else if (key.value.default === undefined && !items.value.required?.includes(name)) {
      key
        .at('default')
        .missing('this property is in x-kubernetes-list-map-keys, so it must have a default or be a required property');
    }
  }
}

/** What a schema and its allOf, anyOf, oneOf and not may all have. */
function checkConstraints(field: SchemaField, budget: Budget): void {
  for (const keyword of UNSUPPORTED) field.at(keyword).absent(`${keyword} is not supported`);
  field.at('uniqueItems').absent('uniqueItems cannot be set to true since the runtime complexity becomes quadratic');
  if (Array.isArray(field.value.items)) field.at('items').forbidden('items must be a schema object and not an array');
  field.at('pattern').ifSet((pattern) => {
    budget.startExpression(REQUEST_COST_LIMIT);
    unlessBroken(pattern, "must be a valid regular expression, but isn't", () => compilePattern(pattern.value, budget));
  });
  for (const junction of ['allOf', 'anyOf', 'oneOf'] as const) {
    if (junction === 'anyOf' && sameJson(field.value.anyOf, INT_OR_STRING)) continue;
    field.at(junction).each((branch) => checkBranch(branch, budget));
  }
  field.at('not').ifSet((branch) => checkBranch(branch, budget));
}

function checkBranch(field: SchemaField, budget: Budget): void {
  for (const keyword of Object.keys(field.value)) {
    if (STRUCTURE.includes(keyword) || keyword.startsWith('x-'))
      field.child(keyword).forbidden('must be empty to be structural');
  }
  checkConstraints(field, budget);
  field.at('properties').eachEntry((property) => checkBranch(property, budget));
  field.child('items', itemsOf(field.value)).ifSet((items) => checkBranch(items, budget));
}

function checkRule(rule: Field<ValidationRule>, schema: JSONSchemaProps, { level, hasNoHistory }: Position): void {
  const self = selfTypeOf(schema, level === 'at the root');
  function compile(source: Field<string>, type: string): Program | undefined {
    const program = unlessBroken(source, 'compilation failed', () => compileForRule(source.value, rule.value, self));
    if (program && program.type.name !== type && program.type.name !== 'dyn')
      source.invalid(`cel expression must evaluate to a ${type}`);
    return program;
  }
  rule
    .at('rule')
    .required('rule is not specified')
    .ifSet((source) => {
      const readsOld = compile(source, 'bool')?.reads('oldSelf');
      if (readsOld && hasNoHistory)
        source.invalid('oldSelf cannot be used on the uncorrelatable portion of the schema');
      if (readsOld === false)
        rule.at('optionalOldSelf').must(() => false, 'may not be set if oldSelf is not used in rule');
    });
  rule.at('messageExpression').ifSet((source) => compile(source, 'string'));
  rule.at('message').must((message) => !message.trim().includes('\n'), 'message must not contain line breaks');
  rule.at('reason').oneOf(...Object.keys(ERROR_TYPES));
  rule.at('fieldPath').must((path) => followFieldPath({ schema, path: '' }, path), 'fieldPath must be a valid path');
}

function checkDefault(field: SchemaField, budget: Budget): void {
  const schema = field.value;
  const preset = field.at('default');
  const unknown: string[] = [];
  if (isObject(preset.value)) normalize(structureOf(schema), preset.value, unknown);
  if (unknown.length > 0) return preset.invalid('must not have unknown fields');
  const value = cloneJson(preset.value);
  applySchemaDefaults(schema, value);
  preset.report(...errorsAt({ schema, value, old: undefined, path: preset.path }, budget));
}

function unlessBroken<T>(field: Field<string>, complaint: string, compile: () => T): T | undefined {
  try {
    return compile();
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    field.invalid(`${complaint}: ${error.message}`);
    return undefined;
  }
}
