//! Names that Redis or Valkey accept in a rule, whether or not they mean anything here. Such a
//! rule is kept and shown. Any other unknown name is a slip that could leave a command open.

const COMMANDS: &str = "backup clusterscan commandlog delifeq gcra gcrasetvalue himport \
    host: post sentinel sflush stralgo trimslots \
    client|capa client|import-source \
    cluster|cancelslotmigrations cluster|flushslot cluster|getslotmigrations cluster|links \
    cluster|migrateslots cluster|migration cluster|slot-stats cluster|syncslots \
    commandlog|get commandlog|help commandlog|len commandlog|reset \
    module|load module|loadex module|unload script|show";

/// How the commands of the modules that ship with Redis or Valkey start.
const MODULES: &str = "_ft. bf. cf. cms. ft. json. search. tdigest. timeseries. topk. ts.";

const CATEGORIES: &str = "@bloom @cms @cuckoo @json @ratelimit @search @tdigest @timeseries @topk";

/// `name` is in lower case, with `@` before a category.
pub(super) fn is_known(name: &[u8]) -> bool {
    COMMANDS.split(' ').chain(CATEGORIES.split(' ')).any(|known| known.as_bytes() == name)
        || MODULES.split(' ').any(|start| name.starts_with(start.as_bytes()))
}
