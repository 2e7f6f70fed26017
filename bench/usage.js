// Preloaded into a Node.js program: writes what it used to the file $USAGE_FILE as it ends.
import { writeFileSync } from 'node:fs';

process.on('exit', () => writeFileSync(process.env.USAGE_FILE, JSON.stringify(process.resourceUsage())));
