//! Throwaway certificates, from `openssl`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::output;

/// Writes `NAME.crt` and `NAME.key` into `dir`: for the authority `ca`, and for the `server` and
/// the `client` on 127.0.0.1 that it signs.
///
/// None has a common name, since etcd's gateway refuses a client that does once users are enabled.
pub fn make_certificates(dir: &Path) -> Result<()> {
    let request = "req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
    let leaf = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
                -addext subjectAltName=IP:127.0.0.1";
    for (name, issuer) in [("ca", ""), ("server", leaf), ("client", leaf)] {
        let args = format!("{request} {issuer} -subj /O={name} -keyout {name}.key -out {name}.crt");
        output(Command::new("openssl").args(args.split_whitespace()).current_dir(dir))?;
    }
    Ok(())
}
