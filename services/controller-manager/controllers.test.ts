import { expect, test } from 'vitest';
import { chooseControllers } from './controllers.ts';

const names = (...choices: string[]) => chooseControllers(choices).map(({ name }) => name);

test('controllers are chosen by name, or left out of all', () => {
  expect(names('job-controller')).toEqual(['job-controller']);
  expect(names('*', '-job-controller')).toEqual(names('*').filter((name) => name !== 'job-controller'));
});

test('an unknown name is refused with the names that exist', () => {
  expect(() => names('*', '-jobs')).toThrow(/"-jobs" is none of .*job-controller/);
});
