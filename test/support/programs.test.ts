import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { officialSources } from './downloads.ts';
import { findPrograms } from './programs.ts';

const program = (name) => `#!/bin/sh\necho ${name}\n`;

describe("the test programs, from their makers' downloads on a loopback server", () => {
  let folder, server, files, sources;
  const find = () => findPrograms({ env: { XDG_CACHE_HOME: folder }, sources, log: () => {} });

  function archiveOf(name, member) {
    mkdirSync(path.dirname(path.join(folder, member)), { recursive: true });
    writeFileSync(path.join(folder, member), program(name));
    return execFileSync('tar', ['-cz', member], { cwd: folder });
  }

  beforeEach(async () => {
    folder = mkdtempSync(path.join(os.tmpdir(), 'kubectl-cozy-programs-'));
    files = new Map();
    server = http.createServer(({ url }, reply) => reply.writeHead(files.has(url) ? 200 : 404).end(files.get(url)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const here = (url) => `http://127.0.0.1:${server.address().port}${new URL(url).pathname}`;
    sources = {};
    for (const [name, { url, checksums, member }] of Object.entries(officialSources())) {
      const bytes = member ? archiveOf(name, member) : program(name);
      const digest = createHash('sha256').update(bytes).digest('hex');
      files.set(new URL(url).pathname, bytes);
      files.set(new URL(checksums).pathname, member ? `00  other.zip\n${digest}  ${path.basename(url)}\n` : digest);
      sources[name] = { url: here(url), checksums: here(checksums), member };
    }
  });
  afterEach(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });

  it('are unpacked, runnable, and kept for the next run', async () => {
    const found = await find();
    for (const [name, file] of Object.entries(found)) assert.equal(execFileSync(file).toString(), `${name}\n`);
    files.clear();
    assert.deepEqual(await find(), found);
  });

  it('are refused if they do not match their checksum, with word of what to install', async () => {
    const { kubectl } = await find();
    rmSync(kubectl);
    files.set(new URL(sources.kubectl.url).pathname, 'something else');
    await assert.rejects(find(), /Cannot find or install kubectl\.\n.*published checksum\nInstall micromamba/);
    assert.ok(!existsSync(kubectl));
  });
});
