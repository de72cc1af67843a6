//! Safe handles on AWS-LC's certificates, keys and chain verification.
//!
//! Invariant: a handle's pointer is a live object, of which the handle owns one reference. Nothing
//! changes an object once its handle is built, and AWS-LC locks what it caches inside one.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::{self, NonNull};
use std::slice;

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_sys as sys;

/// The least that a chain's signatures and RSA keys must be worth, as rustls asks of a handshake's.
const SIGNATURE_BITS: c_int = 112;
const RSA_BITS: c_int = 2048;

struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` must be null, or a reference that is ours and that `free` releases.
    unsafe fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self(pointer, free))
    }

    fn get(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`.
        unsafe { (self.1)(self.get()) }
    }
}

pub struct Certificate(Owned<sys::X509>);

impl Certificate {
    pub fn from_der(der: &[u8]) -> Option<Self> {
        let len = der.len().try_into().ok()?;
        // SAFETY: it reads at most `len` bytes, and returns a new object.
        let parsed = unsafe {
            Owned::new(sys::d2i_X509(ptr::null_mut(), &mut der.as_ptr(), len), sys::X509_free)
        };
        take_error();
        parsed.map(Self)
    }

    /// The `CERTIFICATE` and `TRUSTED CERTIFICATE` blocks of a file, which may hold others too.
    pub fn all_from_pem(pem: &[u8]) -> Result<Vec<Self>> {
        with_reader(pem, |reader| {
            let next = || {
                // SAFETY: the reader is live, and the result is a new object.
                unsafe {
                    let read =
                        sys::PEM_read_bio_X509_AUX(reader, ptr::null_mut(), None, ptr::null_mut());
                    Owned::new(read, sys::X509_free).map(Self)
                }
            };
            let all = std::iter::from_fn(next).collect();
            let (reason, text) = take_error();
            ensure!(reason == sys::PEM_R_NO_START_LINE, "a certificate is damaged: {text}");
            Ok(all)
        })
    }

    pub fn der(&self) -> Vec<u8> {
        // SAFETY: the certificate is live, and this is an `i2d` function.
        unsafe { encode(|out| sys::i2d_X509(self.0.get(), out)) }
    }

    /// The SubjectPublicKeyInfo, and within it the key itself.
    pub fn public_key(&self) -> Option<(Vec<u8>, &[u8])> {
        // SAFETY: both pointers are null or borrowed from the certificate, as the result is.
        unsafe {
            let key = NonNull::new(sys::X509_get0_pubkey(self.0.get()))?;
            let bits = sys::X509_get0_pubkey_bitstr(self.0.get()).as_ref()?;
            let bits =
                slice::from_raw_parts(NonNull::new(bits.data)?.as_ptr(), bits.length as usize);
            Some((encode(|out| sys::i2d_PUBKEY(key.as_ptr(), out)), bits))
        }
    }

    /// `None` also for a name that is overlong or holds a zero byte.
    pub fn common_name(&self) -> Option<Box<str>> {
        let mut name = [0_u8; 257];
        // SAFETY: the subject is borrowed from the certificate, and the length is the buffer's.
        let len = unsafe {
            let (subject, out) = (sys::X509_get_subject_name(self.0.get()), name.as_mut_ptr());
            sys::X509_NAME_get_text_by_NID(
                subject,
                sys::NID_commonName,
                out.cast(),
                name.len() as c_int,
            )
        };
        take_error();
        let name = name.get(..usize::try_from(len).ok().filter(|&len| len < 256)?)?;
        str::from_utf8(name).ok().filter(|name| !name.contains('\0')).map(Box::from)
    }

    fn has_strong_signature(&self) -> bool {
        let (mut bits, none) = (0, ptr::null_mut());
        // SAFETY: the certificate is live, and each result may be null.
        let is_known = unsafe {
            sys::X509_get_signature_info(self.0.get(), none, none, &mut bits, none.cast())
        };
        take_error();
        is_known == 1 && bits >= SIGNATURE_BITS
    }

    fn has_strong_key(&self) -> bool {
        // SAFETY: the key is null or borrowed from the certificate.
        unsafe {
            let key = sys::X509_get0_pubkey(self.0.get());
            let is_rsa = |key| sys::EVP_PKEY_id(key) == sys::EVP_PKEY_RSA;
            !key.is_null() && (!is_rsa(key) || sys::EVP_PKEY_bits(key) >= RSA_BITS)
        }
    }
}

pub struct PrivateKey(Owned<sys::EVP_PKEY>);

impl PrivateKey {
    /// The first key of a file, in PKCS #8 or the older forms, encrypted or not.
    pub fn from_pem(pem: &[u8], passphrase: &[u8]) -> Result<Self> {
        let passphrase = CString::new(passphrase).context("the passphrase holds a zero byte")?;
        with_reader(pem, |reader| {
            // SAFETY: with no callback the last argument is read as a C string, so no terminal is
            // asked. The result is a new object.
            let key = unsafe {
                let passphrase = passphrase.as_ptr().cast_mut().cast();
                let read = sys::PEM_read_bio_PrivateKey(reader, ptr::null_mut(), None, passphrase);
                Owned::new(read, sys::EVP_PKEY_free)
            };
            key.map(Self).ok_or_else(|| anyhow!(take_error().1))
        })
    }

    pub fn matches(&self, certificate: &Certificate) -> bool {
        // SAFETY: both are live.
        let matches = unsafe { sys::X509_check_private_key(certificate.0.get(), self.0.get()) };
        take_error();
        matches == 1
    }

    pub fn pkcs8(&self) -> Result<Vec<u8>> {
        // SAFETY: the key is live, the first call returns a new object, and the second is an `i2d`.
        unsafe {
            let info = Owned::new(sys::EVP_PKEY2PKCS8(self.0.get()), sys::PKCS8_PRIV_KEY_INFO_free);
            let info = info.ok_or_else(|| anyhow!(take_error().1))?;
            Ok(encode(|out| sys::i2d_PKCS8_PRIV_KEY_INFO(info.get(), out)))
        }
    }
}

/// The part that a certificate is shown for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Client,
    Server,
}

/// The certificates that are trusted.
pub struct Authorities(Owned<sys::X509_STORE>);

// SAFETY: a store is built whole by `new`, and AWS-LC lets many threads verify against one.
unsafe impl Send for Authorities {}
// SAFETY: as above.
unsafe impl Sync for Authorities {}

impl Authorities {
    pub fn new(certificates: &[Certificate]) -> Result<Self> {
        // SAFETY: it returns a new object.
        let store = unsafe { Owned::new(sys::X509_STORE_new(), sys::X509_STORE_free) };
        let store = store.context("out of memory")?;
        for certificate in certificates {
            // SAFETY: both are live, and the store takes a reference of its own.
            let is_added = unsafe { sys::X509_STORE_add_cert(store.get(), certificate.0.get()) };
            ensure!(is_added == 1, take_error().1);
        }
        Ok(Self(store))
    }

    /// Checks that `leaf` is fit for `purpose`, and leads through `others` to any of these.
    pub fn verify(
        &self,
        leaf: &Certificate,
        others: &[Certificate],
        purpose: Purpose,
    ) -> Result<()> {
        let (chain, verdict) = self.build_chain(leaf, others, Some(purpose))?;
        verdict?;
        // The last is trusted for being listed, whoever has signed it.
        let signed = chain.iter().rev().skip(1);
        ensure!(signed.clone().all(Certificate::has_strong_signature), "a signature is too weak");
        ensure!(chain.iter().all(Certificate::has_strong_key), "a key is too small");
        Ok(())
    }

    /// `leaf`, and as many of its issuers as are among these.
    pub fn complete(&self, leaf: &Certificate) -> Result<Vec<Certificate>> {
        Ok(self.build_chain(leaf, &[], None)?.0)
    }

    fn build_chain(
        &self,
        leaf: &Certificate,
        others: &[Certificate],
        purpose: Option<Purpose>,
    ) -> Result<(Vec<Certificate>, Result<()>)> {
        // SAFETY: the stack and the context are new objects. The stack only borrows `others`, and
        // the context borrows the rest and is dropped first. Each certificate of its chain gets a
        // reference before it gets a handle. The texts of errors are static.
        unsafe {
            let stack = Owned::new(sys::OPENSSL_sk_new_null(), sys::OPENSSL_sk_free);
            let stack = stack.context("out of memory")?;
            let owner = Owned::new(sys::X509_STORE_CTX_new(), sys::X509_STORE_CTX_free);
            let context = owner.as_ref().context("out of memory")?.get();
            let push = |it: &Certificate| sys::OPENSSL_sk_push(stack.get(), it.0.get().cast()) > 0;
            let is_ready = others.iter().all(push)
                && sys::X509_STORE_CTX_init(
                    context,
                    self.0.get(),
                    leaf.0.get(),
                    stack.get().cast(),
                ) == 1;
            ensure!(is_ready, take_error().1);
            if let Some(purpose) = purpose {
                let name = match purpose {
                    Purpose::Client => c"ssl_client",
                    Purpose::Server => c"ssl_server",
                };
                ensure!(
                    sys::X509_STORE_CTX_set_default(context, name.as_ptr()) == 1,
                    take_error().1
                );
                sys::X509_STORE_CTX_set_flags(context, sys::X509_V_FLAG_PARTIAL_CHAIN as _);
            }

            let is_valid = sys::X509_verify_cert(context) == 1;
            take_error();
            let reason =
                sys::X509_verify_cert_error_string(sys::X509_STORE_CTX_get_error(context).into());
            let verdict = if is_valid { Ok(()) } else { Err(anyhow!(text(reason))) };
            let chain = sys::X509_STORE_CTX_get0_chain(context).cast_const().cast();
            let chain = (0..sys::OPENSSL_sk_num(chain)).filter_map(|index| {
                let certificate = sys::OPENSSL_sk_value(chain, index).cast();
                sys::X509_up_ref(certificate);
                Owned::new(certificate, sys::X509_free).map(Certificate)
            });
            Ok((chain.collect(), verdict))
        }
    }
}

fn with_reader<T>(pem: &[u8], read: impl FnOnce(*mut sys::BIO) -> Result<T>) -> Result<T> {
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
    // SAFETY: the reader is a new object, and is dropped before the bytes that it borrows.
    let reader = unsafe {
        Owned::new(sys::BIO_new_mem_buf(pem.as_ptr().cast(), pem.len() as isize), sys::BIO_vfree)
    };
    read(reader.context("out of memory")?.get())
}

/// The bytes that an `i2d` function writes, or none if it fails.
///
/// # Safety
/// Given a null buffer, `write` must allocate one, and return its length.
unsafe fn encode(write: impl FnOnce(*mut *mut u8) -> c_int) -> Vec<u8> {
    let mut buffer = ptr::null_mut();
    let Ok(len @ 1..) = usize::try_from(write(&mut buffer)) else { return Vec::new() };
    // SAFETY: the caller's promise.
    unsafe {
        let bytes = slice::from_raw_parts(buffer, len).to_vec();
        sys::OPENSSL_free(buffer.cast());
        bytes
    }
}

/// Empties this thread's queue of errors, and returns the last one's number and text.
fn take_error() -> (c_int, String) {
    // SAFETY: these touch only the queue, and the text is null or static.
    unsafe {
        let error = sys::ERR_peek_last_error();
        sys::ERR_clear_error();
        (sys::ERR_GET_REASON(error), text(sys::ERR_reason_error_string(error)))
    }
}

/// # Safety
/// `pointer` must be null or a C string.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.unwrap_or(c"unknown error").to_string_lossy().into()
}
