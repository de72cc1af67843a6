//! Where rustls asks whether to trust a peer.

use std::fmt;
use std::sync::Arc;

use anyhow::Context;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, SignatureScheme,
};

use super::x509::{Authorities, Certificate, Purpose};

/// Accepts a peer whose certificate an authority vouches for, whatever name it bears. Redis does
/// the same, and Sentinel relies on it, since it names servers by address.
pub struct Verifier {
    pub authorities: Authorities,
    pub algorithms: WebPkiSupportedAlgorithms,
    /// Whether a client must show a certificate.
    pub is_mandatory: bool,
}

impl fmt::Debug for Verifier {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Verifier").finish_non_exhaustive()
    }
}

impl Verifier {
    fn verify(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        purpose: Purpose,
    ) -> Result<(), Error> {
        let others: Vec<_> = others.iter().map(parse).collect::<Result<_, _>>()?;
        self.authorities.verify(&parse(leaf)?, &others, purpose).map_err(distrust)
    }

    /// rustls's own checks of a signature take only version 3 certificates, so these take the key.
    fn verify_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
        is_tls13: bool,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = parse(certificate)?;
        let (info, key) = certificate.public_key().context("unknown key type").map_err(distrust)?;
        if is_tls13 {
            return verify_tls13_signature_with_raw_key(
                message,
                &info.into(),
                signed,
                &self.algorithms,
            );
        }
        // In TLS 1.2 a scheme does not fix the curve, so it stands for several algorithms.
        let of_scheme =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let accepts = |algorithm: &&dyn SignatureVerificationAlgorithm| {
            algorithm.verify_signature(key, message, signed.signature()).is_ok()
        };
        match of_scheme.flat_map(|(_, algorithms)| *algorithms).any(accepts) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }
}

fn parse(der: &CertificateDer<'_>) -> Result<Certificate, Error> {
    Certificate::from_der(der).ok_or(CertificateError::BadEncoding.into())
}

fn distrust(reason: anyhow::Error) -> Error {
    CertificateError::Other(OtherError(Arc::from(Box::from(reason)))).into()
}

/// The methods that the two traits have in common.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.verify_signature(message, certificate, signed, false)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.verify_signature(message, certificate, signed, true)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.verify(leaf, others, Purpose::Server).map(|()| ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Verifier {
    fn client_auth_mandatory(&self) -> bool {
        self.is_mandatory
    }

    /// None, as with Redis, so that a client shows whichever certificate it has.
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.verify(leaf, others, Purpose::Client).map(|()| ClientCertVerified::assertion())
    }

    signature_checks!();
}
