//! An sshd on loopback, with keys, settings and a home folder of its own.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// It takes the folder and kernscope. A shell writes `ssh`, since a file that one of our threads has open cannot be run.
const SET_UP: &str = r#"
set -e
cd "$0"
mkdir -p bin home/.local/bin
ln -s "$1" home/.local/bin/kernscope
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
echo "server $(cat host_key.pub)" >known_hosts
printf '#!/bin/sh\necho $$ >>%s/clients\nexec %s -F %s/ssh_config "$@"\n' "$0" "$(command -v ssh)" "$0" >bin/ssh
chmod +x bin/ssh
# As root, sshd needs the empty folder that its service would have made.
[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
"#;

pub struct Server {
    folder: tempfile::TempDir,
    sshd: Child,
}

impl Server {
    /// Its name is `server`. `login` is a script that runs before each command, as a user's profile does.
    pub fn start(login: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut set_up = Command::new("sh");
        set_up.args(["-c", SET_UP]).arg(folder.path()).arg(env!("CARGO_BIN_EXE_kernscope"));
        assert!(set_up.status().unwrap().success());
        let root = folder.path().display();
        let write = |name, text: String| std::fs::write(folder.path().join(name), text).unwrap();
        write("login", format!("cd\n{login}\nexec $SSH_ORIGINAL_COMMAND\n"));
        // Another test may take the port first.
        let listen = |_| {
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
            write(
                "sshd_config",
                format!(
                    "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host_key\nAuthorizedKeysFile {root}/user_key.pub\n\
                     PidFile {root}/listening\nStrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\n\
                     SetEnv HOME={root}/home PATH=/usr/bin:/bin\nForceCommand sh {root}/login\n"
                ),
            );
            write(
                "ssh_config",
                format!(
                    "HostName 127.0.0.1\nPort {port}\nHostKeyAlias server\nIdentityFile {root}/user_key\n\
                     IdentityAgent none\nIdentitiesOnly yes\nUserKnownHostsFile {root}/known_hosts\nBatchMode yes\n"
                ),
            );
            let mut command = Command::new("/usr/sbin/sshd");
            command.args(["-D", "-f", &format!("{root}/sshd_config"), "-E", &format!("{root}/log")]);
            let mut sshd = command.stdin(Stdio::null()).spawn().expect("`tests/run` installs sshd");
            until("sshd", || folder.path().join("listening").exists() || sshd.try_wait().unwrap().is_some());
            sshd.try_wait().unwrap().is_none().then_some(sshd)
        };
        let sshd = (0..5).find_map(listen).expect("sshd did not start");
        Self { folder, sshd }
    }

    /// A path under the home folder there.
    pub fn home(&self, name: &str) -> PathBuf {
        self.folder.path().join("home").join(name)
    }

    /// A `PATH` whose `ssh` has this server's settings, and not the user's.
    pub fn search_path(&self) -> String {
        format!("{}/bin:{}", self.folder.path().display(), std::env::var("PATH").unwrap())
    }

    /// Kills the latest `ssh`, which must be running.
    pub fn drop_connection(&self) {
        let clients = std::fs::read_to_string(self.folder.path().join("clients")).unwrap();
        signal("KILL", clients.lines().last().unwrap());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.sshd.kill().and_then(|()| self.sshd.wait()).ok();
    }
}

pub fn signal(name: &str, target: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -s {name} -- {target}")]).status().unwrap().success());
}

#[track_caller]
pub fn until(what: &str, mut is_done: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_done() {
        assert!(began.elapsed() < Duration::from_secs(120), "never saw {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
