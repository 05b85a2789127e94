//! The same interface, for systems on which nothing can be started.

#![allow(missing_docs, reason = "the implementation for Linux has them")]

use std::convert::Infallible;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use crate::{Error, Offset};

pub fn spawn(_command: Command, _offset: Offset) -> Result<(Child, Clock), Error> {
    Err(Error::Unsupported)
}

#[derive(Debug)]
pub struct Child(Infallible);

impl Child {
    pub fn id(&self) -> u32 {
        match self.0 {}
    }

    pub fn wait(self) -> Result<ExitStatus, Error> {
        match self.0 {}
    }
}

#[derive(Debug, Clone)]
pub struct Clock(Infallible);

impl Clock {
    pub fn pause(&self) -> Option<Paused> {
        match self.0 {}
    }
}

#[derive(Debug)]
pub struct Paused(Infallible);

impl Paused {
    pub fn running(&self) -> &[i32] {
        match self.0 {}
    }

    pub fn next_timer(&self) -> Option<Duration> {
        match self.0 {}
    }

    pub fn skip(self, _by: Offset) {
        match self.0 {}
    }
}

#[derive(Debug, Clone, Copy)]
pub struct ThreadClock(Infallible);

impl ThreadClock {
    pub fn new(_offset: Offset) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }

    pub fn enter(self) {
        match self.0 {}
    }

    pub fn skip(self, _by: Offset) {
        match self.0 {}
    }
}
