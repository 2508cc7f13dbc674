// Users' patterns run on RE2, whose time is linear in the text. JavaScript's own can take years over one string.
import { RE2JS } from 're2js';
import { type Budget, CelError } from './budget.ts';

const MAX_CACHED_PATTERNS = 500;
const MAX_PATTERN_LENGTH = 10_000;
const COMPILE_COST_PER_INSTRUCTION = 10;
/** A search may take a step for each character and each instruction of the pattern. */
const STEPS_PER_COST = 10;

const compiled = new Map<string, RE2JS>();

export function compilePattern(pattern: string, budget?: Budget): RE2JS {
  const known = compiled.get(pattern);
  if (known) return known;
  if (pattern.length > MAX_PATTERN_LENGTH)
    throw new CelError(`a pattern may not be more than ${MAX_PATTERN_LENGTH} characters`);
  let regex: RE2JS;
  try {
    regex = RE2JS.compile(pattern);
  } catch (error) {
    throw new CelError(error instanceof Error ? error.message : String(error));
  }
  budget?.spend(regex.programSize() * COMPILE_COST_PER_INSTRUCTION);
  if (compiled.size >= MAX_CACHED_PATTERNS) compiled.clear();
  compiled.set(pattern, regex);
  return regex;
}

/** Pays for a search of `text` before it starts, as nothing can stop it later. */
export function patternFor(text: string, pattern: string, budget: Budget): RE2JS {
  const regex = compilePattern(pattern, budget);
  budget.spend((text.length * regex.programSize()) / STEPS_PER_COST);
  return regex;
}
