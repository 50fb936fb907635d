import { join } from "node:path";

/** Lets a world reach these by name, through a stand-in for ssh that hands its last argument to a shell, as sshd does. */
export function joinFleet(world, hosts) {
  const cases = Object.entries(hosts).map(([name, host]) => {
    host.program("thirdshift", `exec '${host.binary}' "$@"`);
    const variables = Object.entries(host.env).map(([key, value]) => `${key}='${value}'`);
    return `${name}) cd '${host.dir}'; exec env -i ${variables.join(" ")} sh -c "$2";;`;
  });
  const script = `echo "$*" >> '${join(world.dir, "ssh-calls")}'
    while [ "$1" != -- ]; do shift; done; shift
    case $1 in ${cases.join(" ")} *) echo "ssh: connect to host $1 port 22: No route to host" >&2; exit 255;; esac`;
  world.program("ssh", script);
  world.configure({ fleet: { hosts: Object.keys(hosts) } });
}
