import { type Level, type Logger, pino } from 'pino';

export type { Logger };

export function createLogger(name: string, level: Level): Logger {
  return pino({ name, level, base: {}, formatters: { level: (label) => ({ level: label }) } });
}
