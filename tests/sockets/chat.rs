//! What the arena lets a player say, which is what `check_text` passes.

use sightgrid::{
    games::arena,
    protocol::{Emit, Typed, error::Code},
};

use crate::support::*;

/// Each line has a speaker of its own, so that none is refused for talking too fast.
fn say_each(lines: &[&str]) -> Vec<Result<String, Code>> {
    let server = serve("", "rules = 'arena'");
    let say = |(number, line): (usize, &&str)| {
        let name = format!("speaker {number}");
        let mut peer = Peer::player(server.tcp(), &name, 0);
        let message = Some(Typed::pack(&arena::Say { text: (*line).into(), world: false }));
        if let Say::Error(error) = peer.ask(Ask::Emit(Emit { message, ..Emit::default() })) {
            return Err(error.code());
        }
        loop {
            let mut heard = peer.events.iter().filter_map(|event| event.message.as_ref()?.unpack::<arena::Said>().ok());
            if let Some(said) = heard.find(|said| said.name == name) {
                return Ok(said.text);
            }
            peer.next().unwrap();
        }
    };
    lines.iter().enumerate().map(say).collect()
}

#[test]
fn ordinary_text_in_any_script_is_heard_as_it_was_written() {
    let longest = "玩".repeat(200);
    let lines = [
        " <b>hi</b>  & 'bye'\n",
        "שָׁלוֹם\u{200f}, John!\u{200e}",
        "مرحبًا \u{2067}عالم\u{2069} \u{202a}+1 555\u{202c}",
        "می\u{200c}خواهم",
        "क्\u{200d}षत्रिय น้ำที่ Việt ཧྐྵྨླྺྼྻྂ",
        "👨\u{200d}👩\u{200d}👧 👍🏽 ❤\u{fe0f} 1\u{fe0f}\u{20e3} 🇯🇵 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
        &longest,
    ];
    assert_eq!(say_each(&lines), lines.map(|line| Ok(line.trim().into())));
}

#[test]
fn text_that_is_blank_or_disturbs_what_is_around_it_is_refused() {
    let (too_long, tower) = ("x".repeat(201), format!("a{}", "\u{301}\u{200d}\u{302}".repeat(5)));
    let lines = [
        "",
        &too_long,
        "a\nb",
        "a\u{2028}Admin: b",
        "\u{1b}[2J",
        "a\u{202e}bc\u{202c}",
        "a\u{2067}b",
        "a\u{2069}b",
        "a\u{2066}b\u{202c}",
        "\u{200b}\u{3164}\u{2800}",
        &tower,
    ];
    assert_eq!(say_each(&lines), lines.map(|_| Err(Code::InvalidArgument)));
}
