// Gets a URL twice, with one retry each. ky throws if that fails too.
import ky from "ky";

for (let i = 0; i < 2; i++) {
  await ky(process.argv.at(-1), { retry: { limit: 1 } }).text();
}
