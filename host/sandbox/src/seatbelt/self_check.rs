//! Proof that a profile is enforced. Seatbelt's language is undocumented and may change with any release.

use std::ffi::OsString;
use std::process::Output;
use std::{fs, io};

use super::Profile;
use crate::launch::Confine;
use crate::wire::Confinement;

const GRANTED: &str = "granted\n";
const DECOY: &str = "decoy\n";

/// Has a confined `cat` read a granted file, a decoy outside the grant, a decoy hidden inside it, and
/// the granted file again, which shows that it got past the decoys. `run` runs a command line.
pub fn verify(run: impl FnOnce(&[OsString]) -> io::Result<Output>) -> Result<(), String> {
    let output = try_decoys(run).map_err(|error| format!("it could not be run ({error})"))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    if printed.contains(DECOY) {
        return Err("a confined program read a file that it was not granted".to_owned());
    }
    if printed != GRANTED.repeat(2) {
        let (status, said) = (output.status, String::from_utf8_lossy(&output.stderr));
        return Err(format!(
            "a confined program could not read a granted file ({status}, {:?})",
            said.trim()
        ));
    }
    Ok(())
}

fn try_decoys(run: impl FnOnce(&[OsString]) -> io::Result<Output>) -> io::Result<Output> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("folder");
    let (granted, hidden, outside) =
        (folder.join("granted"), folder.join("hidden"), scratch.path().join("outside"));
    fs::create_dir(&folder)?;
    for (file, text) in [(&granted, GRANTED), (&hidden, DECOY), (&outside, DECOY)] {
        fs::write(file, text)?;
    }
    // With every kind of rule, so that one which this system does not understand shows here.
    let mut words = Profile::new(&Confinement {
        write: vec![folder.into()],
        hidden: vec![hidden.clone().into()],
        network: true,
        listen: true,
        shared_memory: true,
        ..Confinement::default()
    })
    .launcher();
    words.push("/bin/cat".into());
    words.extend([&granted, &outside, &hidden, &granted].map(OsString::from));
    run(&words)
}
