#!/usr/bin/env node
// kubectl runs this as kubectl_complete-cozy.
const path = require('node:path');

require('../dist/complete.cjs').main(process.argv.slice(2), path.dirname(__dirname));
