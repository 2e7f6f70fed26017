#!/usr/bin/env node
// kubectl runs this as kubectl_complete-cozy.
import { main } from '../dist/complete.js';

main(process.argv.slice(2), new URL('..', import.meta.url));
