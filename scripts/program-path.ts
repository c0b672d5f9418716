// Prints a PATH that has the named programs first, installing them if need be.
import { ensurePrograms, type ProgramName } from '../test/support/launchers/programs.js';

console.log((await ensurePrograms(process.argv.slice(2) as ProgramName[])).PATH);
