//! A command's declaration: the part of it that is data.

use redkite_protocol::Request;

use crate::keys::{Access, Keys};

/// Declares an enum whose members have wire names, and a bit set of them.
macro_rules! named_set {
    ($(#[$doc:meta])* $member:ident in $set:ident {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $member {
            $(#[doc = concat!("`", $name, "`.")] $(#[$variant_doc])* $variant,)*
        }

        impl $member {
            /// Every member, in the order that Redis lists them.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name on the wire.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The member of that name, in any letter case.
            pub fn from_name(name: &[u8]) -> Option<Self> {
                Self::ALL.iter().copied().find(|it| name.eq_ignore_ascii_case(it.name().as_bytes()))
            }
        }

        #[doc = concat!("A set of [`", stringify!($member), "`].")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $set(u64);

        impl $set {
            /// The set of `members`.
            pub const fn of(members: &[$member]) -> Self {
                Self(0).with(members)
            }

            /// This set and `members`.
            #[must_use]
            pub const fn with(mut self, mut members: &[$member]) -> Self {
                while let [member, rest @ ..] = members {
                    self.0 |= 1 << *member as u32;
                    members = rest;
                }
                self
            }

            /// This set less `member`.
            #[must_use]
            pub const fn without(self, member: $member) -> Self {
                Self(self.0 & !(1 << member as u32))
            }

            /// The members of either set.
            #[must_use]
            pub const fn union(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }

            /// Whether `member` is in the set.
            #[inline]
            pub const fn contains(self, member: $member) -> bool {
                self.0 & (1 << member as u32) != 0
            }

            /// Whether the sets share a member.
            #[inline]
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// The members, in the order that Redis lists them.
            pub fn iter(self) -> impl Iterator<Item = $member> + Clone {
                $member::ALL.iter().copied().filter(move |&member| self.contains(member))
            }
        }
    };
}

named_set! {
    /// How a command behaves, and when it may run.
    Flag in Flags {
        /// May change data.
        Write = "write",
        /// Reads data and changes none.
        ReadOnly = "readonly",
        /// May use more memory, so it is refused over `maxmemory`.
        DenyOom = "denyoom",
        /// For operators; hidden from MONITOR.
        Admin = "admin",
        /// Part of pub/sub.
        PubSub = "pubsub",
        /// Refused in scripts.
        NoScript = "noscript",
        /// May block its client.
        Blocking = "blocking",
        /// Allowed while data loads.
        Loading = "loading",
        /// Allowed on a replica that has lost its primary.
        Stale = "stale",
        /// Not shown by MONITOR's usual feed.
        SkipMonitor = "skip_monitor",
        /// Not recorded by SLOWLOG.
        SkipSlowlog = "skip_slowlog",
        /// Implies ASKING.
        Asking = "asking",
        /// Takes constant or logarithmic time.
        Fast = "fast",
        /// Allowed before AUTH.
        NoAuth = "no_auth",
        /// Not a write, but may reach replicas. COMMAND does not list it.
        MayReplicate = "may_replicate",
        /// May be called with no keys although it has key specs.
        NoMandatoryKeys = "no_mandatory_keys",
        /// Refused while a replica loads beside its old data.
        NoAsyncLoading = "no_async_loading",
        /// Refused inside MULTI.
        NoMulti = "no_multi",
        /// Key positions depend on the arguments. Derived from the key specs.
        MovableKeys = "movablekeys",
        /// Allowed while a script is busy.
        AllowBusy = "allow_busy",
    }
}

named_set! {
    /// An ACL category.
    Acl in Categories {
        Keyspace = "keyspace",
        Read = "read",
        Write = "write",
        Set = "set",
        SortedSet = "sortedset",
        List = "list",
        Hash = "hash",
        String = "string",
        Array = "array",
        Bitmap = "bitmap",
        HyperLogLog = "hyperloglog",
        Geo = "geo",
        Stream = "stream",
        PubSub = "pubsub",
        Admin = "admin",
        Fast = "fast",
        Slow = "slow",
        Blocking = "blocking",
        Dangerous = "dangerous",
        Connection = "connection",
        Transaction = "transaction",
        Scripting = "scripting",
        Bloom = "bloom",
        Cuckoo = "cuckoo",
        CountMin = "cms",
        TopK = "topk",
        TDigest = "tdigest",
        Json = "json",
        TimeSeries = "timeseries",
        Search = "search",
    }
}

/// What dispatch, ACLs, cluster routing and the docs know about a command.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Spec {
    /// In lower case. A subcommand is named `container|subcommand`.
    pub name: &'static str,
    /// The number of arguments, the name included; if negative, at least that many.
    pub arity: i32,
    /// The arguments after the name, as in `key [NX | XX] <LEFT | RIGHT> member [member ...]`.
    pub syntax: &'static str,
    /// One sentence on what it does.
    pub summary: &'static str,
    /// Its flags.
    pub flags: Flags,
    /// Where its keys are.
    pub keys: &'static [Keys],
    /// Hints for proxies and cluster clients, such as `request_policy:all_shards`.
    pub tips: &'static [&'static str],
    declared_categories: Categories,
    finder: Option<crate::KeyFinder>,
}

impl Spec {
    /// A command with no flags, categories or keys yet.
    pub const fn new(
        name: &'static str,
        arity: i32,
        syntax: &'static str,
        summary: &'static str,
    ) -> Self {
        Self {
            name,
            arity,
            syntax,
            summary,
            flags: Flags::of(&[]),
            keys: &[],
            tips: &[],
            declared_categories: Categories::of(&[]),
            finder: None,
        }
    }

    /// Adds flags.
    #[must_use]
    pub const fn flags(mut self, flags: &[Flag]) -> Self {
        self.flags = self.flags.with(flags);
        self
    }

    /// Adds ACL categories. Those that follow from the flags need not be given: `read`, `write`,
    /// `admin` with `dangerous`, `pubsub`, `blocking`, and `fast` or `slow`.
    #[must_use]
    pub const fn acl(mut self, categories: &[Acl]) -> Self {
        self.declared_categories = self.declared_categories.with(categories);
        self
    }

    /// Says where the keys are.
    #[must_use]
    pub const fn keys(mut self, keys: &'static [Keys]) -> Self {
        self.keys = keys;
        let mut unchecked = keys;
        while let [spec, rest @ ..] = unchecked {
            if spec.fixed_range().is_none() {
                self.flags = self.flags.with(&[Flag::MovableKeys]);
            }
            unchecked = rest;
        }
        self
    }

    /// Finds the keys with a function, where the key specs cannot tell all: SORT's STORE, or the
    /// read access that GET adds to SET. COMMAND still lists the specs.
    #[must_use]
    pub const fn find_keys(mut self, finder: crate::KeyFinder) -> Self {
        self.finder = Some(finder);
        self
    }

    /// Sets the tips.
    #[must_use]
    pub const fn tips(mut self, tips: &'static [&'static str]) -> Self {
        self.tips = tips;
        self
    }

    /// Whether the command has `flag`.
    #[inline]
    pub const fn has(&self, flag: Flag) -> bool {
        self.flags.contains(flag)
    }

    /// Whether a request of `len` arguments, the name included, fits the arity.
    #[inline]
    pub const fn accepts(&self, len: usize) -> bool {
        let arity = self.arity.unsigned_abs() as usize;
        if self.arity < 0 { len >= arity } else { len == arity }
    }

    /// The declared ACL categories, and those that follow from the flags.
    pub fn categories(&self) -> Categories {
        let declared = self.declared_categories;
        let implied = [
            (self.has(Flag::Write), Acl::Write),
            (self.has(Flag::ReadOnly) && !declared.contains(Acl::Scripting), Acl::Read),
            (self.has(Flag::Admin), Acl::Admin),
            (self.has(Flag::Admin), Acl::Dangerous),
            (self.has(Flag::PubSub), Acl::PubSub),
            (self.has(Flag::Blocking), Acl::Blocking),
            (self.has(Flag::Fast), Acl::Fast),
            (!self.has(Flag::Fast), Acl::Slow),
        ];
        let implied = implied.into_iter().filter(|&(holds, _)| holds);
        implied.fold(declared, |all, (_, category)| all.with(&[category]))
    }

    /// Visits the position and access of each key in `request`, shard channels included
    /// ([`Access::NOT_KEY`]). Returns `false` if the arguments are too malformed to tell.
    pub fn for_each_key(&self, request: Request<'_>, mut visit: impl FnMut(usize, Access)) -> bool {
        if let Some(finder) = self.finder {
            finder(request, &mut |position, access| {
                if position < request.len() {
                    visit(position, access);
                }
            });
            return true;
        }
        self.keys.iter().all(|keys| {
            keys.positions(request)
                .map(|found| found.for_each(|at| visit(at, keys.access)))
                .is_some()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn categories_follow_from_flags() {
        let blpop = Spec::new("blpop", -3, "", "").flags(&[Flag::Write, Flag::Blocking]);
        let names: Vec<_> = blpop.acl(&[Acl::List]).categories().iter().map(Acl::name).collect();
        assert_eq!(names, ["write", "list", "slow", "blocking"]);
    }

    #[test]
    fn arity_is_exact_or_a_minimum() {
        let accepted = |arity| (1..5).filter(move |&n| Spec::new("", arity, "", "").accepts(n));
        assert!(accepted(2).eq([2]));
        assert!(accepted(-3).eq([3, 4]));
    }
}
