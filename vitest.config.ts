import { defineConfig } from 'vitest/config';

const MINUTE_MS = 60_000;
const overTheWire = { testTimeout: MINUTE_MS, hookTimeout: 2 * MINUTE_MS, fileParallelism: false };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: [
            '{packages,services,scripts,integration/bench,integration/conformance,integration/robustness}/**/*.test.ts',
          ],
          setupFiles: ['integration/support/seed.ts'],
          isolate: false,
          testTimeout: MINUTE_MS,
        },
      },
      {
        test: {
          name: 'api',
          include: ['integration/api/**/*.test.ts'],
          setupFiles: ['integration/support/seed.ts'],
          ...overTheWire,
        },
      },
      { test: { name: 'lab', include: ['integration/lab/**/*.test.ts'], ...overTheWire } },
      { test: { name: 'compose', include: ['integration/compose/**/*.test.ts'], ...overTheWire } },
    ],
  },
});
