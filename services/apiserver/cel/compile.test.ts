import { describe, expect, test } from 'vitest';
import { Budget, CostError } from './budget.ts';
import { compileExpression } from './compile.ts';
import { fromJson, toJson, typeOfSchema } from './json.ts';
import { AUTHORIZER, authorizerValue } from './library/authorizer.ts';

const type = typeOfSchema({
  type: 'object',
  properties: {
    replicas: { type: 'integer' },
    ratio: { type: 'number' },
    namespace: { type: 'string' },
    'x-y': { type: 'string' },
    unset: { type: 'string' },
    port: { 'x-kubernetes-int-or-string': true },
    wait: { type: 'string', format: 'duration' },
    tags: { type: 'array', items: { type: 'string' }, 'x-kubernetes-list-type': 'set' },
    labels: { type: 'object', additionalProperties: { type: 'string' } },
    items: { type: 'array', items: { type: 'object', properties: { name: { type: 'string' } } } },
  },
});
const object = {
  replicas: 3,
  ratio: 1,
  namespace: 'n',
  'x-y': 'z',
  port: 80,
  wait: '90s',
  tags: ['a', 'b'],
  labels: { app: 'web' },
  items: [{ name: 'one' }, {}],
};

const compile = (source: string) => compileExpression(source, { self: type });
const evaluate = (source: string, budget?: Budget) =>
  toJson(compile(source).evaluate({ self: fromJson(object, type) }, budget));

describe('each part of the language and each library gives its answer', () => {
  test.each([
    'self.replicas * 2 == 6 && self.ratio / 2.0 == 0.5 && self.replicas > 2.5 && 1u < 2',
    'self.namespace == self.__namespace__ && self.x__dash__y == "z"',
    'has(self.items[0].name) && !has(self.items[1].name) && !has(self.labels.constructor)',
    'type(self.port) == int && self.port == 80',
    'self.tags == ["b", "a"] && ["a", "b"] != ["b", "a"]',
    'self.?unset.orValue("none") == "none" && self.labels[?"app"].hasValue() && self.?unset.optMap(s, s + "!") == optional.none()',
    'self.unset == "" || true',
    '!self.items.all(item, item.name == "other") && self.items.exists(item, item.name == "one")',
    'self.labels.all(key, value, key == "app" && value == "web") && self.tags.exists_one(tag, tag == "a")',
    '[1, 2, 3].map(n, n > 1, n * 2) == [4, 6] && [1, 2, 3].filter(n, n % 2 == 1).sum() == 4',
    '[[1], [2]].all(x, x.all(x, x > 0) && x.size() == 1)',
    '{"a": 1}.transformMap(k, v, v + 1) == {"a": 2} && ["x"].transformMapEntry(i, v, {v: i}) == {"x": 0}',
    '[3, 1, 2].sort() == [1, 2, 3] && [3, 1].min() == 1 && [1, 1, 2].distinct() == [1, 2] && [[1], [2]].flatten() == [1, 2]',
    '["bb", "a"].sortBy(s, s.size()) == ["a", "bb"] && lists.range(3).slice(1, 3).reverse() == [2, 1]',
    'sets.contains([1, 2], [2]) && !sets.intersects([1], [2])',
    '"a😀c".size() == 3 && "a😀c".substring(1, 2) == "😀" && "a😀c".indexOf("c") == 2',
    '"a,b,c".split(",", 2) == ["a", "b,c"] && "aaa".replace("a", "b", 2) == "bba" && ["a", "b"].join("-") == "a-b"',
    '"%s has %d, %.2f%%".format(["x", 2, 0.5]) == "x has 2, 0.50%"',
    '"abc 123".matches("^\\\\pL+ [[:digit:]]+$") && "a1b22".findAll("[0-9]+") == ["1", "22"]',
    'self.wait > duration("1m") && string(self.wait) == "90s" && self.wait.getMinutes() == 1',
    'string(timestamp("2024-02-29T23:30:00.5Z") + duration("1h")) == "2024-03-01T00:30:00.5Z"',
    'timestamp("2024-01-15T14:30:00Z").getHours("America/New_York") == 9',
    'quantity("1Gi").isGreaterThan(quantity("1G")) && quantity("500m").add(quantity("0.5")) == quantity("1")',
    'semver("1.0.0-rc.2").isLessThan(semver("1.0.0-rc.10")) && semver("v1.2", true) == semver("1.2.0") && !isSemver("1.2")',
    'cidr("10.0.0.0/8").containsIP("10.1.2.3") && !cidr("10.0.0.0/16").containsCIDR("10.0.0.0/8") && !isIP("1.2.3.04")',
    'ip("::1").isLoopback() && string(ip("2001:DB8:0::1")) == "2001:db8::1" && !isIP("::ffff:1.2.3.4")',
    'url("https://a.example:443/x y?k=1&k=2").getPort() == "443" && url("/p?k=1&k=2").getQuery() == {"k": ["1", "2"]} && !isURL("a/b")',
    '!format.dns1123Label().validate("ok").hasValue() && format.named("uuid").value().validate("no").hasValue()',
  ])('%s', (source) => expect(evaluate(source)).toBe(true));
});

describe('the type check refuses what could never work', () => {
  test.each(
    [
      ['self.replica > 0', "undefined field 'replica'"],
      ['self.items.all(item, item.title == "")', "undefined field 'title'"],
      ['self.replicas == "3"', "found no matching overload for '_==_' applied to '(int, string)'"],
      ['self.replicas + 1.0 > 0.0', "no matching overload for '_+_'"],
      ['self.replicas && true', "expected type 'bool'"],
      ['other > 0', "undeclared reference to 'other'"],
      ['self.replicas.nothing()', "undeclared reference to 'nothing'"],
      ['true &&\n  )', '<input>:2:3: Syntax error'],
      [`1${' + 1'.repeat(30_000)}`, 'nested too deeply'],
    ].map(([source = '', message]) => ({ source, message })),
  )('$message', ({ source, message }) => expect(() => compile(source)).toThrow(message));
});

describe('an expression that cannot be worked out fails with the cause', () => {
  test.each([
    ['self.unset == ""', 'no such key: unset'],
    ['self.tags[2] == ""', 'index out of bounds: 2'],
    ['9223372036854775807 + self.replicas > 0', 'integer overflow'],
    ['self.replicas / 0 > 0', 'division by zero'],
    ['self.port.startsWith("8")', 'no such overload'],
  ])('%s', (source, message) => expect(() => evaluate(source)).toThrow(message));
});

describe('no expression can hold the event loop', () => {
  test.each([
    'lists.range(1000).all(a, lists.range(1000).all(b, a + b >= 0)) || true',
    'lists.range(4000000000).size() > 0',
    '[lists.range(20000).map(i, "aaaaaaaaaa").join()].all(s, s.replace("a", s) != "")',
    '[lists.range(20000).map(i, "aaaaaaaaaa").join()].all(s, s.matches("(a|b){1000}c"))',
  ])('%s', (source) => expect(() => evaluate(source)).toThrow(CostError));

  test('expressions that share a budget stop when it is spent', () => {
    const budget = new Budget(1500);
    expect(evaluate('lists.range(500).size()', budget)).toBe(500);
    expect(() => evaluate('lists.range(500).size()', budget)).toThrow('running out of cost budget');
  });
});

test('the authorizer is asked the question that the expression builds', () => {
  const asked: object[] = [];
  const authorizer = authorizerValue((question) => ({ allowed: asked.push(question) > 0 }), { resource: 'pods' });
  const source =
    'authorizer.group("apps").resource("deployments").namespace("a").check("get").allowed() && authorizer.requestResource.check("x").allowed()';
  expect(compileExpression(source, { authorizer: AUTHORIZER }).evaluate({ authorizer })).toBe(true);
  expect(asked).toEqual([
    { group: 'apps', resource: 'deployments', namespace: 'a', verb: 'get' },
    { resource: 'pods', verb: 'x' },
  ]);
});
