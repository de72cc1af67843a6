//! CLIENT PAUSE. A paused request is not consumed: the program offers it again after the pause.

use redkite_commands::{Args, CommandError, Outcome, Spec, TimeoutMs};
use redkite_protocol::Reply;

use super::admin::over_clients;
use crate::Core;
use crate::context::{Command, Context};

pub(crate) const COMMANDS: &[Command] = &[PAUSE, UNPAUSE];

impl Core {
    /// Starts or ends a pause of writes that is the host's own, as for a failover or a shutdown.
    pub fn hold_writes(&mut self, hold: bool) {
        self.pause.is_held_by_host = hold;
        self.refresh();
        self.resume_postponed();
    }

    pub(crate) fn end_pause(&mut self) {
        (self.pause.until, self.pause.stops_all) = (None, false);
        self.refresh();
        self.resume_postponed();
    }
}

pub(crate) const PAUSE: Command = Command {
    spec: over_clients(Spec::new(
        "client|pause",
        -3,
        "timeout [WRITE | ALL]",
        "Holds back all commands, or all writes, for some milliseconds.",
    )),
    run: pause,
};

pub(crate) fn pause(cx: &mut Context<'_>, mut args: Args<'_>, out: &mut Reply) -> Outcome {
    if args.len() > 2 {
        return Err(CommandError::subcommand_syntax("client", &args.request()[1]));
    }
    let timeout = args.next::<TimeoutMs>();
    let stops_all = !args.eat("WRITE");
    if !args.is_empty() && !args.eat("ALL") {
        return Err(CommandError::new("ERR CLIENT PAUSE mode must be WRITE or ALL"));
    }
    // A pause can be made longer and stricter, but only UNPAUSE takes from it.
    let pause = &mut cx.core.pause;
    pause.until = pause.until.max(timeout?.deadline(cx.core.time.millis)?);
    pause.stops_all |= stops_all && pause.until.is_some();
    cx.core.refresh();
    out.ok();
    Ok(())
}

const UNPAUSE: Command = Command {
    spec: over_clients(Spec::new("client|unpause", 2, "", "Ends a pause.")),
    run: |cx, _, out| {
        cx.core.end_pause();
        out.ok();
        Ok(())
    },
};
