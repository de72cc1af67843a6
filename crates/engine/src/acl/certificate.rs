//! Logging in by a TLS certificate, under `tls-auth-clients-user`.

use crate::config::TlsClientUser;
use crate::users::denial::Reason;
use crate::users::log::Refusal;
use crate::{ClientId, Core};

impl Core {
    /// Call it when a client has shown a trusted certificate with this common name. If no enabled
    /// user bears the name, the client stays with the default user.
    pub fn log_in_by_certificate(&mut self, id: ClientId, name: &str) {
        let is_wanted = self.config.tls_auth_clients_user == TlsClientUser::CommonName;
        let Some(client) = self.clients.get(id).filter(|_| is_wanted) else { return };
        let name = name.as_bytes();
        let is_enabled = |&user: &_| self.users.get(user).is_some_and(|user| user.is_enabled);
        if let Some(user) = self.users.find(name).filter(is_enabled) {
            let client = &mut self.clients[id];
            (client.user, client.is_authenticated) = (user, true);
            return self.refresh_access_of(id);
        }
        let refusal = Refusal::new(Reason::Certificate, "toplevel", name, name);
        let client = self.describe_client(client);
        self.users.log.record(refusal, client, self.time.millis, self.config.acllog_max_len);
    }
}
