const SECOND = { seconds: 1, sign: 's' };
const MINUTE = { seconds: 60, sign: 'm' };
const HOUR = { seconds: 3600, sign: 'h' };
const DAY = { seconds: 86_400, sign: 'd' };
const YEAR = { seconds: 365 * DAY.seconds, sign: 'y' };

/** The older something is, the coarser its age. */
const STYLES = [
  { belowSeconds: 2 * MINUTE.seconds, major: SECOND },
  { belowSeconds: 10 * MINUTE.seconds, major: MINUTE, minor: SECOND },
  { belowSeconds: 3 * HOUR.seconds, major: MINUTE },
  { belowSeconds: 8 * HOUR.seconds, major: HOUR, minor: MINUTE },
  { belowSeconds: 2 * DAY.seconds, major: HOUR },
  { belowSeconds: 8 * DAY.seconds, major: DAY, minor: HOUR },
  { belowSeconds: 2 * YEAR.seconds, major: DAY },
  { belowSeconds: 8 * YEAR.seconds, major: YEAR, minor: DAY },
];

/** A span as kubectl prints it: `45s`, `3m20s`, `5d`. */
export function formatAge(ms: number): string {
  // Clocks differ a little between machines, so the very near future counts as now.
  if (ms <= -2000) return '<invalid>';
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const style = STYLES.find(({ belowSeconds }) => seconds < belowSeconds);
  const [major, minor] = [style?.major ?? YEAR, style?.minor];
  const rest = minor && Math.floor((seconds % major.seconds) / minor.seconds);
  return `${Math.floor(seconds / major.seconds)}${major.sign}${rest ? `${rest}${minor.sign}` : ''}`;
}
