package filter

import "penstock/limiter"

// refuse answers a request that its limits did not admit, or that has a fault.
func (s *stream) refuse(outcome limiter.Outcome) {
	s.refused = outcome != limiter.Admitted
	s.report(outcome)
	s.closeResponse()
	s.reply.Refuse(&s.quote, outcome, s.now)
	s.send()
}

// refuseFault answers a request whose fault showed after it was charged.
func (s *stream) refuseFault() {
	s.now = s.counter.now()
	s.refuse(limiter.Admitted)
}

// answerUsage answers a usage operation, which has been charged like any other.
func (s *stream) answerUsage() {
	s.report(limiter.Admitted)
	s.quote.Survey(&s.survey)
	s.response.surveying = true
	if pending := s.peek(); !pending {
		s.sendUsage()
	}
}

func (s *stream) sendUsage() {
	s.closeResponse()
	s.reply.Usage(&s.quote, &s.survey, s.now)
	s.send()
}

// closeResponse frees slots and reserves before the caller can see our answer.
func (s *stream) closeResponse() {
	s.phase, s.response.held = answered, false
	s.quote.Response.Replace()
	s.settle()
}

func (s *stream) send() {
	r := &s.reply
	s.host.Reply(r.Status, r.Headers, r.Body, r.GRPCStatus)
}
