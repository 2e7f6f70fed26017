// A bare client that sends the reads in a file, all at once. CommonJS, as the plugin's own start is.
const { readFileSync } = require('node:fs');
const https = require('node:https');
const { createSecureContext } = require('node:tls');

const { server, ca, token, urls } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const options = { secureContext: createSecureContext({ ca }), headers: { authorization: `Bearer ${token}` } };
for (const url of urls) https.get(`${server}${url}`, options, (response) => response.resume());
